find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(axfold SHARED ${sources})
add_library(axfold::axfold ALIAS axfold)
set_target_properties(axfold PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                        INSTALL_RPATH "")
target_include_directories(axfold PRIVATE .)
target_compile_definitions(axfold PRIVATE PLUGIN_FOLDER="${AXFOLD_PLUGIN_FOLDER}")
target_link_libraries(axfold PUBLIC axfold::headers PRIVATE axfold_files m Threads::Threads ${CMAKE_DL_LIBS})
axfold_shorten_calls(axfold)

# Plugins stay loaded and keep pointers into the library, so it must outlive a dlclose too.
target_link_options(axfold PRIVATE "LINKER:-z,nodelete" "LINKER:-Bsymbolic-functions")
