if(TARGET cuda)
  axfold_add_pytest(cuda_plugin test_plugin.py)
endif()

if(NOT TARGET cuda_emu)
  return()
endif()

# The two emulated devices differ in size, and so split the same work differently.
foreach(device 0 1)
  axfold_add_pytest(cuda_emu_conformance_${device} test_conformance.py
                    ENVIRONMENT EMULATED_DEVICE=cuda_emu:${device} AXFOLD_EMULATOR_SEED=${device})
endforeach()
axfold_add_pytest(cuda_emu_digits test_digits.py)
axfold_add_pytest(cuda_emu_compiled test_compiled.py)
axfold_add_pytest(cuda_emu_passes test_passes.py)
axfold_add_pytest(cuda_emu_kernel_cache test_kernel_cache.py)
# No sanitizer sees into NVRTC.
if(NOT AXFOLD_SANITIZE)
  axfold_add_pytest(cuda_nvrtc test_nvrtc.py)
endif()
axfold_add_pytest(cuda_emu_oracle ../oracle/test_bits.py LOADS_LIBRARY
                  ENVIRONMENT AXFOLD_STRICT=1 AXFOLD_DEVICE=cuda_emu)
# bench/ needs OpenMP, as cpu_omp does. Under a sanitizer this would only repeat other tests, slowly.
if(TARGET axfold_python AND TARGET cpu_omp AND NOT AXFOLD_SANITIZE)
  axfold_add_pytest(cuda_emu_check test_check.py)
endif()

add_test(NAME cuda_emu_conformance_full COMMAND axfold-conformance cuda_emu)
set_tests_properties(cuda_emu_conformance_full PROPERTIES LABELS large TIMEOUT 3600
                     FAIL_REGULAR_EXPRESSION " [1-9][0-9]* (unsupported|left out)")

if(TARGET axfold_cmocka)
  enable_language(CXX)
  axfold_add_c_test(test_emulator test_emulator.cpp)
  target_link_libraries(test_emulator PRIVATE axfold_cuda_emulator)
  target_compile_features(test_emulator PRIVATE cxx_std_17)
  foreach(name test_cuda_compiled test_cuda_failures test_cuda_indices test_cuda_pool test_cuda_tensors)
    axfold_add_c_test(${name} ${name}.c devices.c)
    target_link_libraries(${name} PRIVATE axfold axfold_cuda_emulator)
    add_dependencies(${name} cpu_ref cuda_emu)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT AXFOLD_STRICT=1)
  endforeach()
  target_link_libraries(test_cuda_compiled PRIVATE axfold_host_nvrtc)
  set_property(TEST test_cuda_compiled APPEND PROPERTY ENVIRONMENT AXFOLD_COMPILE_ABOVE=0 AXFOLD_CACHE_DIR=off
               AXFOLD_NVRTC=$<TARGET_FILE:axfold_host_nvrtc> TMPDIR=${CMAKE_CURRENT_BINARY_DIR})
endif()
