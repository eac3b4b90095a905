# The axfold package. A build puts an importable one in python/ of the build tree; only a wheel installs it.

option(AXFOLD_PYTHON "Build the Python package" ON)
if(NOT AXFOLD_PYTHON)
  axfold_left_out(python "AXFOLD_PYTHON is off")
  return()
endif()
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.11 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  axfold_left_out(python "Python 3.11 or later, with its headers, was not found")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/axfold)
file(GLOB binding CONFIGURE_DEPENDS binding/*.c)
add_library(axfold_python MODULE ${binding})
# One build serves every later Python, except a free-threaded one, which has no stable ABI.
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  set(abi ${Python_SOABI})
else()
  set(abi abi3)
  target_compile_definitions(axfold_python PRIVATE Py_LIMITED_API=0x030B0000)
endif()
target_link_libraries(axfold_python PRIVATE axfold axfold::formats_if_built axfold_files axfold_layer_help Python::Module)
axfold_shorten_calls(axfold_python)
set_target_properties(axfold_python PROPERTIES OUTPUT_NAME _core PREFIX "" SUFFIX .${abi}.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

if(SKBUILD)
  install(TARGETS axfold_python LIBRARY DESTINATION .)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/axfold axfold/*.py axfold/*.pyi axfold/py.typed
     axfold/_dask axfold/array_api axfold/torch axfold/xarray)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/axfold/${source} ${package}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
