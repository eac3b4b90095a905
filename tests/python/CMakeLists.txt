if(NOT TARGET axfold_python)
  return()
endif()

set(search_path PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/oracle)

set(on_each_device public_cases oracle_bits numpy_agreement gradients partial boxes norms cross_entropy attention)
foreach(device cpu_ref cpu_omp cuda_emu)
  if(TARGET ${device})
    foreach(subject IN LISTS on_each_device)
      axfold_add_pytest(python_${subject}_${device} test_${subject}.py LOADS_LIBRARY
                        ENVIRONMENT ${search_path} AXFOLD_DEVICE=${device} AXFOLD_STRICT=1)
    endforeach()
  endif()
endforeach()

file(GLOB subjects CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM subjects REPLACE "^test_(.*)\\.py$" "\\1")
list(REMOVE_ITEM subjects ${on_each_device} packaging)
foreach(subject IN LISTS subjects)
  axfold_add_pytest(python_${subject} test_${subject}.py LOADS_LIBRARY ENVIRONMENT ${search_path})
endforeach()

# It makes plain builds of its own, so a sanitized run would only repeat it.
if(NOT AXFOLD_SANITIZE)
  # With this build's compiler and warnings, ccache has the wheel's objects already.
  axfold_add_pytest(python_packaging test_packaging.py
                    ENVIRONMENT CC=${CMAKE_C_COMPILER} CMAKE_ARGS=-DAXFOLD_WERROR=${AXFOLD_WERROR})
  if(TEST python_packaging)
    # It starts first, or without ccache it would end the run alone on one core.
    set_tests_properties(python_packaging PROPERTIES COST 300)
  endif()
endif()
