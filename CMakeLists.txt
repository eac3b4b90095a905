cmake_minimum_required(VERSION 3.22)

file(STRINGS api/axfold/types.h version_lines REGEX "^#define AXF_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(axfold VERSION ${version} LANGUAGES C
        DESCRIPTION "Tensor reductions with the same bits on every backend")

option(AXFOLD_WERROR "Treat warnings as errors" OFF)
option(AXFOLD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(AXFOLD_DEMO "Optimise only the widest kernels of this CPU: quick to build, and slow on short rows" OFF)
set(AXFOLD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/AxfoldPlugin.cmake)

if(AXFOLD_TESTS)
  enable_testing()
endif()

set(parts runtime plugins/cpu_ref plugins/cpu_omp plugins/cuda plugins/opencl support formats cli mpi conformance python)
if(AXFOLD_TESTS)
  list(APPEND parts tests examples bench)
endif()
foreach(part IN LISTS parts)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
if(AXFOLD_DEMO)
  include(cmake/Demo.cmake)
endif()

include(cmake/Install.cmake)
