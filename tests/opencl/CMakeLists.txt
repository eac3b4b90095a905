# All on PoCL, whose cache stays in the build folder.

if(NOT TARGET opencl)
  return()
endif()
find_library(OPENCL_LIBRARY OpenCL)
find_file(POCL_ICD pocl.icd PATHS /etc/OpenCL/vendors)
if(NOT OPENCL_LIBRARY OR NOT POCL_ICD OR NOT TARGET axfold_test_support)
  axfold_left_out("the OpenCL tests" "they need cmocka, ocl-icd-opencl-dev and pocl-opencl-icd")
  return()
endif()

add_library(opencl_shim SHARED shim.c)
target_include_directories(opencl_shim SYSTEM PUBLIC ${OPENCL_INCLUDE_DIR})
target_link_libraries(opencl_shim PUBLIC -Wl,--no-as-needed ${OPENCL_LIBRARY} PRIVATE axfold::headers ${CMAKE_DL_LIBS})
set(shim $<TARGET_FILE:opencl_shim>)
set(on_pocl OCL_ICD_VENDORS=${POCL_ICD} POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl AXFOLD_OPENCL_LIBRARY= SHIM=${shim}
            LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp':print_suppressions=0)

# opencl_test(NAME [ENVIRONMENT VARIABLE=VALUE...] COMMAND ...)
function(opencl_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "ENVIRONMENT;COMMAND")
  add_test(NAME opencl_${name} COMMAND ${test_COMMAND})
  set_tests_properties(opencl_${name} PROPERTIES ENVIRONMENT "${on_pocl};${test_ENVIRONMENT}"
                       FAIL_REGULAR_EXPRESSION " [1-9][0-9]* (unsupported|left out)")
endfunction()

foreach(name test_opencl_device test_opencl_abilities)
  add_executable(${name} ${name}.c)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE axfold_test_support)
  add_dependencies(${name} opencl opencl_shim)
endforeach()
target_link_libraries(test_opencl_device PRIVATE opencl_shim)

axfold_add_pytest(opencl_loading test_loading.py ENVIRONMENT ${on_pocl})
opencl_test(device ENVIRONMENT AXFOLD_OPENCL_LIBRARY=${shim} SHIM_MEMORY=67108864 AXFOLD_POISON=0
            COMMAND test_opencl_device opencl)
opencl_test(gpt2 COMMAND test_gpt2 opencl)
set_tests_properties(opencl_gpt2 PROPERTIES DEPENDS opencl_device)
# The rest is mostly PoCL's compiler at work, which a sanitizer only slows.
if(AXFOLD_SANITIZE)
  return()
endif()

set(conformance axfold-conformance opencl --timeout 600)
opencl_test(interpreted ENVIRONMENT AXFOLD_COMPILE_ABOVE=never COMMAND ${conformance} --quick --jobs 1)
axfold_add_pytest(opencl_compiled test_compiled.py ENVIRONMENT ${on_pocl})
axfold_add_pytest(opencl_digits ../cuda/test_digits.py ENVIRONMENT ${on_pocl} DEVICES=opencl:0)
if(TARGET axfold_python)
  axfold_add_pytest(opencl_peers test_peers.py ENVIRONMENT ${on_pocl} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()

set(on_shim AXFOLD_OPENCL_LIBRARY=${shim})
foreach(ability subnormals separate fma divide sqrt float64)
  opencl_test(lacks_${ability} ENVIRONMENT ${on_shim} SHIM_LACKS=${ability} SHIM_PROBE_ONLY=1
              COMMAND test_opencl_abilities opencl)
  # These wait, so that they find the interpreter in the cache.
  set_tests_properties(opencl_lacks_${ability} PROPERTIES DEPENDS "opencl_device;opencl_denies_float64")
endforeach()
foreach(ability subnormals fma divide float64)
  opencl_test(denies_${ability} ENVIRONMENT ${on_shim} SHIM_DENIES=${ability} COMMAND test_opencl_abilities opencl)
  set_tests_properties(opencl_denies_${ability} PROPERTIES DEPENDS opencl_device)
endforeach()
set_tests_properties(opencl_interpreted opencl_gpt2 PROPERTIES DEPENDS opencl_device)

# Each of the compiled runs builds thousands of kernels, in about an hour.
opencl_test(full COMMAND ${conformance})
opencl_test(compiled_quick_cpu ENVIRONMENT AXFOLD_COMPILE_ABOVE=0 COMMAND ${conformance} --quick)
opencl_test(compiled_quick_gpu ENVIRONMENT AXFOLD_COMPILE_ABOVE=0 ${on_shim} SHIM_GPU=256 COMMAND ${conformance} --quick)
set(large opencl_full opencl_compiled_quick_cpu opencl_compiled_quick_gpu)
# With an ability gone from every kernel, a case may be unsupported, but has no other bits. Subnormals are in the core.
foreach(setting LACKS=separate LACKS=fma LACKS=divide LACKS=sqrt DENIES=float64)
  string(REGEX REPLACE ".*=" opencl_quick_without_ name ${setting})
  add_test(NAME ${name} COMMAND ${conformance} --quick)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${on_pocl};${on_shim};SHIM_${setting};AXFOLD_COMPILE_ABOVE=never")
  list(APPEND large ${name})
endforeach()
set_tests_properties(${large} PROPERTIES LABELS large TIMEOUT 14400)
