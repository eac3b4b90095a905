# One set of sources, built twice: by nvcc into cuda.so, and by the C++ compiler into cuda_emu.so.

option(AXFOLD_CUDA "Build the CUDA plugin, if nvcc is found" ON)
option(AXFOLD_CUDA_EMULATOR "Build the CUDA plugin's sources for the host too, for tests" ${AXFOLD_TESTS})

# The slowest to compile come first.
set(sources
  kernels/terms.cu kernels/elements.cu kernels/nodes.cu kernels/scatter.cu kernels/scan.cu kernels/exact.cu
  kernels/elementwise.cu kernels/tiles.cu kernels/chains.cu kernels/matmul.cu kernels/reduce.cu kernels/sort.cu
  kernels/order.cu kernels/gather.cu kernels/passes.cu
  compiled/disk_cache.cu compiled/kernel.cu compiled/nvrtc.cu compiled/passes_source.cu compiled/plan.cu
  host/cublas.cu host/layout.cu host/plugin.cu host/queue.cu)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

# What NVRTC reads beside the kit.
set(embedded
  compiled/device/access.cuh compiled/device/inputs.cuh compiled/device/map.cuh compiled/device/passes.cuh
  compiled/device/reduce.cuh
  device/columns.cuh device/folds.cuh device/frame.cuh device/pack.cuh device/pass.cuh device/rows.cuh device/sweep.cuh
  device/trees.cuh toolkit/platform.cuh toolkit/type_traits.cuh)

include(CheckLanguage)
if(AXFOLD_CUDA OR AXFOLD_CUDA_EMULATOR)
  check_language(CXX)
endif()
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()

if(NOT AXFOLD_CUDA_EMULATOR)
  axfold_left_out("the CUDA emulator" "AXFOLD_CUDA_EMULATOR is off")
elseif(NOT CMAKE_CXX_COMPILER)
  axfold_left_out("the CUDA emulator" "no C++ compiler was found")
else()
  add_subdirectory(emulator)
endif()

if(NOT AXFOLD_CUDA)
  axfold_left_out("the CUDA plugin" "AXFOLD_CUDA is off")
  return()
endif()
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  axfold_left_out("the CUDA plugin" "no working nvcc was found")
  return()
endif()

# Machine code also runs on later GPUs of its major version, as sm_80's does on sm_89. Others compile sm_90's PTX when
# they first load it. nvcc knows Blackwell from 12.8.
if(NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  set(architectures 75-real 80-real 90)
  if(known MATCHES sm_120)
    list(APPEND architectures 100-real 120-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The GPUs to build for")
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  axfold_left_out("the CUDA plugin" "it needs nvcc 12 or later, and found ${CMAKE_CUDA_COMPILER_VERSION}")
  return()
endif()

axfold_add_plugin(cuda NO_TEST ${sources})
axfold_bundle_plugin(cuda)
axfold_embed_sources(cuda device_sources FILES ${embedded})
# With the runtime linked statically and no libcuda, the plugin loads on a machine with no driver.
set_target_properties(cuda PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON CUDA_RUNTIME_LIBRARY Static)
target_include_directories(cuda PRIVATE . toolkit)
target_link_libraries(cuda PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(cuda PRIVATE -Xcompiler=-Wall,-Wextra,-fno-strict-aliasing,-fno-exceptions
                                    $<$<BOOL:${AXFOLD_WERROR}>:-Werror=all-warnings>)
if(AXFOLD_TESTS)
  target_compile_options(cuda PRIVATE -Xptxas=-v)
  set_property(TARGET cuda PROPERTY CUDA_COMPILER_LAUNCHER
               ${CMAKE_CURRENT_SOURCE_DIR}/keep-ptxas-report ${CMAKE_CUDA_COMPILER_LAUNCHER})
endif()
