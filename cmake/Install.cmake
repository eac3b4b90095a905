# The library, its headers, and what find_package and pkg-config need. An install can be moved as a whole.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/axfold)

install(TARGETS axfold axfold_headers EXPORT axfold-targets)
install(DIRECTORY api/axfold TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT axfold-targets NAMESPACE axfold:: DESTINATION ${package_folder})
write_basic_package_version_file(axfold-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/axfold-config.cmake cmake/AxfoldPlugin.cmake cmake/FloatFlags.cmake cmake/plugin.map
              ${PROJECT_BINARY_DIR}/axfold-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
foreach(kind LIBDIR INCLUDEDIR)
  cmake_path(APPEND pkgconfig_${kind} "\${prefix}" ${CMAKE_INSTALL_${kind}})
endforeach()
foreach(library axfold axfold_formats)
  if(TARGET ${library})
    string(REPLACE _ - module ${library})
    configure_file(cmake/${module}.pc.in ${module}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  endif()
endforeach()
