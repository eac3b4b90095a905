# The emulated GPUs are a library of their own, so that tests can steer the ones that the plugin uses.

find_package(Threads REQUIRED)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${AXFOLD_WERROR}>:-Werror>)
if(AXFOLD_SANITIZE)
  # These two checks need a runtime that only a C++ program links, and ours are C.
  add_compile_options(-fno-sanitize=vptr $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# -O3 would double the time to build, and gain little.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_library(axfold_cuda_emulator SHARED blocks.cpp devices.cpp fiber.cpp libraries.cpp memory.cpp modules.cpp
                                        streams.cpp)
target_include_directories(axfold_cuda_emulator PUBLIC .)
target_link_libraries(axfold_cuda_emulator PUBLIC axfold::headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(axfold_host_nvrtc SHARED host_nvrtc.cpp)
target_link_libraries(axfold_host_nvrtc PRIVATE axfold::headers)
target_compile_definitions(axfold_host_nvrtc PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                           EMULATOR_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
                           EMULATOR_LIBRARY="$<TARGET_FILE:axfold_cuda_emulator>")

set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
axfold_add_plugin(cuda_emu NO_TEST ${sources})
axfold_bundle_plugin(cuda_emu NO_INSTALL)
axfold_embed_sources(cuda_emu device_sources BASE .. FILES ${embedded})
add_dependencies(cuda_emu axfold_host_nvrtc)
target_include_directories(cuda_emu PRIVATE ..)
target_compile_options(cuda_emu PRIVATE -fno-strict-aliasing -fno-exceptions)
target_link_libraries(cuda_emu PRIVATE axfold_cuda_emulator ${CMAKE_DL_LIBS})
