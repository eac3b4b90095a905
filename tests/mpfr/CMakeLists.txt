# Every backend is held to cpu_ref, and these tests hold cpu_ref to MPFR.

find_path(MPFR_INCLUDE_DIR mpfr.h)
find_library(MPFR_LIBRARY mpfr)
if(NOT TARGET axfold_cmocka OR NOT MPFR_INCLUDE_DIR OR NOT MPFR_LIBRARY)
  axfold_left_out("the tests against MPFR" "MPFR or cmocka was not found (libmpfr-dev, libcmocka-dev)")
  return()
endif()

foreach(subject elementary sums)
  axfold_add_c_test(test_mpfr_${subject} test_${subject}.c floats.c)
  target_include_directories(test_mpfr_${subject} SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})
  target_link_libraries(test_mpfr_${subject} PRIVATE axfold ${MPFR_LIBRARY})
endforeach()
target_sources(test_mpfr_elementary PRIVATE activations.c)

add_executable(test_every_float32 every_float32.c)
set_target_properties(test_every_float32 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(test_every_float32 PRIVATE axfold m)
add_test(NAME test_every_float32 COMMAND test_every_float32)
set_tests_properties(test_every_float32 PROPERTIES LABELS large TIMEOUT 3600)
