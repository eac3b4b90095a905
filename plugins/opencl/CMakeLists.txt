# The OpenCL library is opened at run time, so building needs only its headers.

option(AXFOLD_OPENCL "Build the OpenCL plugin, if OpenCL's headers are found" ON)
if(NOT AXFOLD_OPENCL)
  axfold_left_out("the OpenCL plugin" "AXFOLD_OPENCL is off")
  return()
endif()
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT OPENCL_INCLUDE_DIR)
  axfold_left_out("the OpenCL plugin" "CL/cl.h was not found (opencl-c-headers)")
  return()
endif()

find_package(Threads REQUIRED)
axfold_add_plugin(opencl NO_TEST plugin.c
  host/abilities.c host/cache.c host/device.c host/driver.c host/launch.c host/queue.c host/source.c
  kernels/blocks.c kernels/map.c kernels/reduce.c kernels/scan.c kernels/sort.c kernels/tiles.c)
file(GLOB device_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS device/*.cl device/*.h)
axfold_embed_sources(opencl embedded FILES ${device_files})
axfold_bundle_plugin(opencl)
target_include_directories(opencl PRIVATE .)
target_include_directories(opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(opencl PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
