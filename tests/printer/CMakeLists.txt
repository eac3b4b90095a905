if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(print_terms print_terms.c)
set_target_properties(print_terms PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(print_terms PRIVATE axfold::headers m)
axfold_embed_sources(print_terms embedded FILES finish.h)

find_library(AXFOLD_NVRTC_LIBRARY nvrtc HINTS ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} /usr/local/cuda PATH_SUFFIXES lib64 lib)
axfold_add_pytest(printer test_printer.py ENVIRONMENT CC=${CMAKE_C_COMPILER} NVRTC_LIBRARY=${AXFOLD_NVRTC_LIBRARY})
