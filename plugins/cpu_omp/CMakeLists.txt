find_package(OpenMP QUIET COMPONENTS C)
if(NOT OpenMP_C_FOUND)
  axfold_left_out("the cpu_omp plugin" "the C compiler has no OpenMP")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c elementwise/*.c indexing/*.c matmul/*.c reduce/*.c reduce/nodes/*.c scan/*.c
     scatter/*.c sort/*.c system/*.c term/*.c)
axfold_add_plugin(cpu_omp NO_TEST ${sources})
target_include_directories(cpu_omp PRIVATE .)
axfold_bundle_plugin(cpu_omp)
target_link_libraries(cpu_omp PRIVATE OpenMP::OpenMP_C ${CMAKE_DL_LIBS})

# OpenBLAS is opened on first use, not linked: by its usual name, or else where it was found here.
option(AXFOLD_OPENBLAS "Multiply matrices in any order with OpenBLAS, if it is found" ON)
set(openblas_names "")
if(AXFOLD_OPENBLAS)
  find_library(OPENBLAS_LIBRARY openblas)
endif()
if(AXFOLD_OPENBLAS AND OPENBLAS_LIBRARY)
  set(openblas_names "\"libopenblas.so.0\",\"${OPENBLAS_LIBRARY}\",")
elseif(AXFOLD_OPENBLAS)
  axfold_left_out("OpenBLAS" "it was not found (libopenblas-dev), so matmul in any order uses the tree")
else()
  axfold_left_out("OpenBLAS" "AXFOLD_OPENBLAS is off")
endif()
set_source_files_properties(matmul/openblas.c PROPERTIES COMPILE_DEFINITIONS "OPENBLAS_NAMES=${openblas_names}")

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.c)

# Left alone, gcc works out the exp of one vector after another, and each waits on its own long chain of steps.
set_source_files_properties(kernels/formulas.c kernels/program.c kernels/random.c kernels/scan.c PROPERTIES
                            COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
# Its second model of register pressure interleaves formulas with many constants too, such as a float64 log.
set_property(SOURCE kernels/formulas.c APPEND PROPERTY
             COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:--param=sched-pressure-algorithm=2>")

# It must not move the loads of a fold, though: the CPU reads ahead best when they come in the order of memory.
set_source_files_properties(kernels/fold.c kernels/fused.c kernels/runs.c PROPERTIES
                            COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fno-schedule-insns;-fno-schedule-insns2>")

# Compiles the kernels for one instruction set, which system/cpu.c must list too.
function(add_instruction_set name vector_bytes)
  set(target cpu_omp_${name})
  add_library(${target} OBJECT ${kernel_sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${target} PRIVATE axfold::headers)
  target_compile_definitions(${target} PRIVATE INSTRUCTION_SET=${name} VECTOR_BYTES=${vector_bytes})
  # Vectors pass only between the static functions of one file, so their calling convention is of no concern.
  target_compile_options(${target} PRIVATE -fno-math-errno -fno-trapping-math -fopenmp-simd -Wno-psabi
                         $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed> ${ARGN})
  if(AXFOLD_SANITIZE)
    target_compile_options(${target} PRIVATE -O1 -DBUILD_QUICKLY)
  endif()
  target_sources(cpu_omp PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

add_instruction_set(baseline 16)
# The kernels of AVX-512 on any CPU: it is there to test them, so it is built quickly and runs slowly.
if(AXFOLD_TESTS AND NOT CMAKE_CROSSCOMPILING AND NOT AXFOLD_SANITIZE STREQUAL thread)
  add_instruction_set(portable16 64 -O1 -DBUILD_QUICKLY)
  set_source_files_properties(system/cpu.c PROPERTIES COMPILE_DEFINITIONS WITH_PORTABLE16)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2_flags -mavx2 -mfma -mf16c)
  add_instruction_set(avx2 32 ${avx2_flags})
  add_instruction_set(avx512 64 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                      -mprefer-vector-width=512)
endif()
