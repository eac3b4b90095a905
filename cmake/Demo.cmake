# AXFOLD_DEMO: the examples, soon. Wide kernels hand short rows to narrower ones, so no instruction set can be left out.
# But with no optimiser one takes a tenth of the time to build.

execute_process(COMMAND ${CMAKE_C_COMPILER} -march=native -dM -E -x c /dev/null OUTPUT_VARIABLE macros ERROR_QUIET)
set(others "")
if(macros MATCHES __AVX512VL__)
  set(others baseline avx2)
elseif(macros MATCHES __AVX2__)
  set(others baseline avx512)
elseif(macros MATCHES __x86_64__)
  set(others avx2 avx512)
endif()
foreach(name IN LISTS others)
  if(TARGET cpu_omp_${name})
    target_compile_options(cpu_omp_${name} PRIVATE -O0 -DBUILD_QUICKLY)
  endif()
endforeach()

if(NOT AXFOLD_TESTS)
  add_subdirectory(examples)
endif()

# The demo makes a few large calls, so the runtime's own speed does not show.
set_target_properties(axfold PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
target_compile_options(axfold PRIVATE -O1)
