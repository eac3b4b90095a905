# What the programs and libraries share. Each links its own hidden copy.
add_library(axfold_escaping STATIC escaping.c names.c)
add_library(axfold_files STATIC files/chunks.c files/descriptors.c files/endings.c files/other_formats.c
                                files/output_file.c)
target_link_libraries(axfold_files PUBLIC axfold::headers)
add_library(axfold_layer_help STATIC layer_help.c)
target_link_libraries(axfold_layer_help PUBLIC axfold::headers)
foreach(target axfold_escaping axfold_files axfold_layer_help)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
