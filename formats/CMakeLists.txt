# The command and Python link axfold::formats_if_built, which without the library only says that it is missing.
add_library(axfold_formats_absent STATIC absent.c)
set_target_properties(axfold_formats_absent PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(axfold_formats_absent PRIVATE axfold axfold_files)

option(AXFOLD_FORMATS "Build libaxfold_formats if Jansson is found" ON)
set(missing "AXFOLD_FORMATS is off")
if(AXFOLD_FORMATS)
  set(missing "Jansson was not found (libjansson-dev)")
  find_path(JANSSON_INCLUDE_DIR jansson.h)
  find_library(JANSSON_LIBRARY jansson)
endif()
if(NOT AXFOLD_FORMATS OR NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
  axfold_left_out(safetensors "${missing}")
  add_library(axfold::formats_if_built ALIAS axfold_formats_absent)
  return()
endif()

add_library(axfold_formats SHARED json_members.c safetensors_file.c safetensors_header.c safetensors_read.c
                                  safetensors_save.c)
add_library(axfold::formats ALIAS axfold_formats)
add_library(axfold::formats_if_built ALIAS axfold_formats)
set_target_properties(axfold_formats PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                                EXPORT_NAME formats INSTALL_RPATH $ORIGIN)
target_include_directories(axfold_formats SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(axfold_formats PUBLIC axfold PRIVATE axfold_escaping axfold_files ${JANSSON_LIBRARY})

install(TARGETS axfold_formats EXPORT axfold-formats-targets)
install(EXPORT axfold-formats-targets NAMESPACE axfold:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/axfold)

# A wheel may be installed where there is no Jansson, so it carries a copy.
file(REAL_PATH ${JANSSON_LIBRARY} jansson_file)
if(SKBUILD AND jansson_file MATCHES "libjansson\\.so\\.[0-9]+")
  install(FILES ${jansson_file} TYPE LIB RENAME ${CMAKE_MATCH_0})
  install(FILES ${JANSSON_INCLUDE_DIR}/../share/doc/libjansson-dev/copyright TYPE DOC RENAME LICENSE.jansson OPTIONAL)
endif()
