# All but main, so that another command can take the same arguments.
add_library(axfold_command STATIC arguments.c containers.c contents.c devices.c external_sort.c files.c help.c inputs.c
                                  interrupts.c operations.c order.c outlet.c parameters.c pieces.c progress.c report.c
                                  run.c segments.c steps.c tiling.c words.c)
target_include_directories(axfold_command PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(axfold_command PUBLIC axfold PRIVATE axfold::formats_if_built axfold_escaping axfold_files
                                                           axfold_layer_help m)

add_executable(axfold-cli main.c)
set_target_properties(axfold-cli PROPERTIES OUTPUT_NAME axfold)
target_link_libraries(axfold-cli PRIVATE axfold_command)
install(TARGETS axfold-cli)
