if(NOT TARGET axfold_formats OR NOT TARGET axfold_test_support)
  return()
endif()

axfold_add_c_test(test_safetensors test_safetensors.c ../c/allocator.c)
target_link_libraries(test_safetensors PRIVATE axfold_test_support axfold_formats)
