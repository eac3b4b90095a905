# Each c/test_*.c is one cmocka program. Each folder with a CMakeLists.txt adds its own tests.

cmake_path(SET AXFOLD_DATA_DIR NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/data)
find_package(Threads REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
add_library(cross_cmocka STATIC cross/cmocka.c)
if(CMAKE_CROSSCOMPILING AND NOT CMOCKA_LIBRARY)
  set(CMOCKA_INCLUDE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/cross)
  set(CMOCKA_LIBRARY cross_cmocka)
endif()

# axfold_add_c_test(NAME SOURCES...): a cmocka program that is skipped, visibly, when it exits with 77.
function(axfold_add_c_test name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE axfold_cmocka)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(CMOCKA_INCLUDE_DIR AND CMOCKA_LIBRARY)
  add_library(axfold_cmocka INTERFACE)
  target_include_directories(axfold_cmocka SYSTEM INTERFACE ${CMOCKA_INCLUDE_DIR})
  target_include_directories(axfold_cmocka INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/c)
  target_compile_definitions(axfold_cmocka INTERFACE AXFOLD_DATA_DIR="${AXFOLD_DATA_DIR}")
  target_link_libraries(axfold_cmocka INTERFACE axfold::headers ${CMOCKA_LIBRARY} m Threads::Threads
                                                ${CMAKE_DL_LIBS})

  set(libraries $<TARGET_NAME_IF_EXISTS:axfold>)
  file(GLOB support CONFIGURE_DEPENDS c/support/*.c)
  if(support)
    add_library(axfold_test_support STATIC ${support})
    target_link_libraries(axfold_test_support PUBLIC axfold axfold_cmocka)
    target_compile_definitions(axfold_test_support PRIVATE AXFOLD_TEST_PLUGINS="${CMAKE_CURRENT_BINARY_DIR}/c")
    list(PREPEND libraries axfold_test_support)
  endif()

  file(GLOB programs CONFIGURE_DEPENDS c/test_*.c)
  foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    axfold_add_c_test(${name} ${program})
    target_link_libraries(${name} PRIVATE ${libraries})
  endforeach()
  set_tests_properties(test_huge PROPERTIES LABELS large TIMEOUT 3600)
  # AddressSanitizer maps each large block anew, so filling it faults in every page. The other builds do fill them.
  if(AXFOLD_SANITIZE MATCHES address)
    set_tests_properties(test_out_of_memory test_careless_calls test_partial PROPERTIES ENVIRONMENT AXFOLD_POISON=0)
  endif()
else()
  axfold_left_out("the C tests" "cmocka was not found (libcmocka-dev)")
endif()

find_package(Python COMPONENTS Interpreter)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy, pytest" RESULT_VARIABLE pytest_missing ERROR_QUIET)
endif()
if(NOT Python_FOUND OR pytest_missing)
  set(pytest_missing ON)
  axfold_left_out("the pytest tests" "no Python with pytest and NumPy was found (./dev test makes one)")
endif()

# axfold_add_pytest(NAME PATH [LOADS_LIBRARY] [ENVIRONMENT VARIABLE=VALUE...]): pytest on a file or a folder.
# LOADS_LIBRARY is for tests that call libaxfold from Python's own process.
function(axfold_add_pytest name path)
  cmake_parse_arguments(PARSE_ARGV 2 test LOADS_LIBRARY "" ENVIRONMENT)
  if(pytest_missing)
    return()
  endif()
  if(test_LOADS_LIBRARY AND AXFOLD_SANITIZE MATCHES address)
    # The sanitizer must be loaded before Python, which leaks by design.
    set(runtime libasan.so)
    if(CMAKE_C_COMPILER_ID STREQUAL Clang)
      set(runtime libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
    endif()
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=${runtime} OUTPUT_VARIABLE runtime
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND test_ENVIRONMENT LD_PRELOAD=${runtime} LSAN_OPTIONS=detect_leaks=0)
  endif()
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -ra --capture=sys -p no:cacheprovider
                                ${CMAKE_CURRENT_SOURCE_DIR}/${path})
  list(APPEND test_ENVIRONMENT AXFOLD_BUILD_DIR=${PROJECT_BINARY_DIR} AXFOLD_DATA_DIR=${AXFOLD_DATA_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_ENVIRONMENT}"
                       SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
