# What the programs here need beyond being built and run once, which the folder above sees to.

if(NOT TARGET axfold_test_support)
  return()
endif()

add_library(ref_apart_kernels OBJECT ${PROJECT_SOURCE_DIR}/plugins/cpu_ref/cpu_ref.c)
set_target_properties(ref_apart_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(ref_apart_kernels PRIVATE axf_plugin_entry=reference_entry)
target_link_libraries(ref_apart_kernels PRIVATE axfold::headers)
axfold_add_plugin(ref_apart NO_TEST ref_apart.c $<TARGET_OBJECTS:ref_apart_kernels>)
set_target_properties(ref_apart PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(axfold_test_support ref_apart cpu_ref)

string(COMPARE NOTEQUAL "${AXFOLD_SANITIZE}" "" is_sanitized)
foreach(name test_large_shapes test_long_runs)
  target_compile_definitions(${name} PRIVATE IS_SANITIZED=${is_sanitized})
endforeach()
foreach(name test_out_of_memory test_long_runs)
  target_sources(${name} PRIVATE allocator.c)
endforeach()

# It calls what the library does not export. Its plugins are found by their paths.
axfold_add_c_test(test_several_results several_results.c allocator.c $<TARGET_OBJECTS:axfold>
                  support/compare.c support/harness.c support/literal.c)
target_link_libraries(test_several_results PRIVATE axfold_files)
target_include_directories(test_several_results PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_compile_definitions(test_several_results
                           PRIVATE AXFOLD_TEST_PLUGINS="$<TARGET_FILE:cpu_ref>:$<TARGET_FILE:ref_apart>")
axfold_shorten_calls(test_several_results)
add_dependencies(test_several_results axfold cpu_ref ref_apart)

find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(test_bad_hosts PRIVATE OpenMP::OpenMP_C)
endif()

# A locale with only a decimal comma. localedef fails for the categories that it lacks, but writes that one.
execute_process(COMMAND localedef --force --inputfile ${CMAKE_CURRENT_SOURCE_DIR}/commas.locale
                        ${CMAKE_CURRENT_BINARY_DIR}/commas OUTPUT_QUIET ERROR_QUIET)
target_compile_definitions(test_bad_hosts PRIVATE LOCALE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

if(NOT TARGET cpu_omp)
  return()
endif()

axfold_add_c_test(test_fresh_process fresh_process.c)
target_compile_definitions(test_fresh_process PRIVATE AXFOLD_LIBRARY="$<TARGET_FILE:axfold>")
add_dependencies(test_fresh_process axfold)

# Junk under the names of the GPU plugins hides them, as a driver cannot be refused memory safely.
set(hiding ${CMAKE_CURRENT_BINARY_DIR}/hiding)
foreach(name cuda cuda_emu opencl)
  file(WRITE ${hiding}/${name}.so "no plugin")
endforeach()
axfold_add_c_test(test_first_load first_load.c allocator.c)
target_link_libraries(test_first_load PRIVATE axfold OpenMP::OpenMP_C)
target_compile_definitions(test_first_load PRIVATE PLUGIN_PATH="${hiding}:${CMAKE_CURRENT_BINARY_DIR}"
                                                   REF_APART="$<TARGET_FILE:ref_apart>")
add_dependencies(test_first_load ref_apart cpu_ref cpu_omp)

axfold_add_c_test(test_cpu_quota cpu_quota.c ${PROJECT_SOURCE_DIR}/plugins/cpu_omp/system/os.c)
target_include_directories(test_cpu_quota PRIVATE ${PROJECT_SOURCE_DIR}/plugins/cpu_omp)
target_link_libraries(test_cpu_quota PRIVATE OpenMP::OpenMP_C)

foreach(name test_operations test_digests)
  foreach(threads 1 2 7)
    add_test(NAME ${name}_threads_${threads} COMMAND ${name} cpu_omp)
    set_tests_properties(${name}_threads_${threads} PROPERTIES ENVIRONMENT AXFOLD_THREADS=${threads})
  endforeach()
endforeach()
