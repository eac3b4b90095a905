# libFuzzer targets, in a clang build under AddressSanitizer. CTest runs each briefly from a fixed seed.
if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang OR NOT AXFOLD_SANITIZE MATCHES address)
  return()
endif()

# A copy of the runtime that tells the fuzzer what it covers.
get_target_property(sources axfold SOURCES)
add_library(fuzzed_runtime STATIC ${sources})
target_include_directories(fuzzed_runtime PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_compile_definitions(fuzzed_runtime PRIVATE $<TARGET_PROPERTY:axfold,COMPILE_DEFINITIONS>)
target_compile_options(fuzzed_runtime PUBLIC -fsanitize=fuzzer-no-link)
target_link_libraries(fuzzed_runtime PUBLIC axfold_files m Threads::Threads ${CMAKE_DL_LIBS})

foreach(subject npy partial)
  add_executable(fuzz_${subject} fuzz_${subject}.c)
  set_target_properties(fuzz_${subject} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_definitions(fuzz_${subject} PRIVATE REFERENCE_PLUGIN="$<TARGET_FILE:cpu_ref>")
  target_link_libraries(fuzz_${subject} PRIVATE fuzzed_runtime)
  target_link_options(fuzz_${subject} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzz_${subject} cpu_ref)
  add_test(NAME fuzz_${subject} COMMAND fuzz_${subject} -seed=1 -runs=50000 -malloc_limit_mb=64 -verbosity=0)
endforeach()
