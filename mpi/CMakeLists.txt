option(AXFOLD_MPI "Build libaxfold_mpi and axfold-mpi if MPI is found" ON)
if(AXFOLD_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT AXFOLD_MPI)
  axfold_left_out(MPI "AXFOLD_MPI is off")
  return()
elseif(NOT MPI_C_FOUND)
  axfold_left_out(MPI "no MPI was found (libopenmpi-dev)")
  return()
endif()

add_library(axfold_mpi SHARED agreement.c by_teams.c merge.c reduce.c relay.c scan.c segments.c split.c
                              tensor_cargo.c)
add_library(axfold::mpi ALIAS axfold_mpi)
set_target_properties(axfold_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                            EXPORT_NAME mpi INSTALL_RPATH $ORIGIN)
target_link_libraries(axfold_mpi PUBLIC axfold MPI::MPI_C)

add_executable(axfold-mpi main.c)
target_link_libraries(axfold-mpi PRIVATE axfold_command axfold_mpi)

install(TARGETS axfold-mpi)
install(TARGETS axfold_mpi EXPORT axfold-mpi-targets)
install(EXPORT axfold-mpi-targets NAMESPACE axfold:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/axfold)
