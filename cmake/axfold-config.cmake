# find_package(axfold) gives axfold::axfold to programs, and axfold::headers and axfold_add_plugin to plugins.
include("${CMAKE_CURRENT_LIST_DIR}/axfold-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AxfoldPlugin.cmake")

# COMPONENTS formats adds axfold::formats, where the install has it.
if("formats" IN_LIST axfold_FIND_COMPONENTS AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/axfold-formats-targets.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/axfold-formats-targets.cmake")
  set(axfold_formats_FOUND TRUE)
endif()

# COMPONENTS mpi adds axfold::mpi, where the install has it.
if("mpi" IN_LIST axfold_FIND_COMPONENTS AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/axfold-mpi-targets.cmake")
  include(CMakeFindDependencyMacro)
  find_dependency(MPI COMPONENTS C)
  include("${CMAKE_CURRENT_LIST_DIR}/axfold-mpi-targets.cmake")
  set(axfold_mpi_FOUND TRUE)
endif()
foreach(axfold_component IN LISTS axfold_FIND_COMPONENTS)
  if(axfold_FIND_REQUIRED_${axfold_component} AND NOT axfold_${axfold_component}_FOUND)
    set(axfold_FOUND FALSE)
    set(axfold_NOT_FOUND_MESSAGE "this install of axfold has no component ${axfold_component}")
  endif()
endforeach()
