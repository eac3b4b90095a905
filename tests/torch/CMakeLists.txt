if(NOT TARGET axfold_python)
  return()
endif()

# One process runs them all, as importing PyTorch takes seconds. Under a sanitizer, one file will do.
set(path .)
if(AXFOLD_SANITIZE)
  set(path test_casts.py)
endif()
axfold_add_pytest(torch_switch ${path} LOADS_LIBRARY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
if(TEST torch_switch)
  # It starts early, or it would end the run alone on one core.
  set_tests_properties(torch_switch PROPERTIES COST 100)
endif()
