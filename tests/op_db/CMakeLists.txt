# The table of the switch, against PyTorch's own samples. Importing those freezes PyTorch's flags, so they have a
# process to themselves. Under a sanitizer they would only repeat lines that other tests run.
if(NOT TARGET axfold_python OR AXFOLD_SANITIZE)
  return()
endif()

set(search_path PYTHONPATH=${PROJECT_BINARY_DIR}/python)
axfold_add_pytest(torch_op_db . ENVIRONMENT ${search_path})
axfold_add_pytest(torch_op_db_all . ENVIRONMENT ${search_path} AXFOLD_ALL_SAMPLES=1)
if(TEST torch_op_db)
  set_tests_properties(torch_op_db PROPERTIES COST 100)
  set_tests_properties(torch_op_db_all PROPERTIES LABELS large TIMEOUT 3600)
endif()
