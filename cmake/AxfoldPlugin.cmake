# axfold_add_plugin(NAME [NO_TEST] SOURCES...)
#
# Builds NAME.so with the flags that the numeric contract needs, exporting only axf_plugin_entry.
# Unless NO_TEST is given, it adds the CTest test NAME_conforms, which runs the quick conformance set.
function(axfold_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin NO_TEST "" "")
  include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/FloatFlags.cmake)
  add_library(${name} MODULE ${plugin_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                                           CUDA_VISIBILITY_PRESET hidden)
  target_link_libraries(${name} PRIVATE axfold::headers m ${axfold_float_link_flags})
  target_compile_options(${name} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:${axfold_float_compile_flags};-fno-math-errno>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;-ftz=false;-prec-div=true;-prec-sqrt=true>")
  target_link_options(${name} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  if(NOT plugin_NO_TEST)
    add_test(NAME ${name}_conforms COMMAND axfold::conformance $<TARGET_FILE:${name}> --quick)
  endif()
endfunction()

# axfold_embed_sources(TARGET NAME [BASE FOLDER] [FILES FILE...])
#
# Gives TARGET the header NAME.h, for one of its files to include. It has the text of the kit's device code and of FILES,
# for a compiler that runs inside the plugin. FILES are relative to BASE, by default the current source folder.
#
#   static const axf_source_file NAME[]    ends with a NULL name
#   enum { NAME_count }
#   static const char NAME_digest[]        the SHA-256 of all names and texts, in hex
function(axfold_embed_sources target name)
  cmake_parse_arguments(PARSE_ARGV 2 own "" BASE FILES)
  if(own_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "axfold_embed_sources: FILES must come before ${own_UNPARSED_ARGUMENTS}")
  endif()
  cmake_path(APPEND CMAKE_CURRENT_SOURCE_DIR "${own_BASE}" OUTPUT_VARIABLE own_folder)

  get_target_property(kit_folder axfold::headers INTERFACE_INCLUDE_DIRECTORIES)
  list(GET kit_folder 0 kit_folder)
  string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" kit_folder "${kit_folder}")
  file(GLOB kit_FILES RELATIVE "${kit_folder}" "${kit_folder}/axfold/kit/*" "${kit_folder}/axfold/math/*")
  list(FILTER kit_FILES INCLUDE REGEX "\\.(h|inc)$")
  list(FILTER kit_FILES EXCLUDE REGEX "/(check|float_mode|walk)\\.h$")
  list(APPEND kit_FILES axfold/math.h axfold/plugin.h axfold/steps.h axfold/types.h)

  set(rows "")
  set(digests "")
  set(count 0)
  foreach(part kit own)
    foreach(file IN LISTS ${part}_FILES)
      # Ninja refuses one file under two spellings, as when two plugins embed it.
      cmake_path(SET path NORMALIZE "${${part}_folder}/${file}")
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
      file(SHA256 "${path}" digest)
      string(APPEND digests "${digest} ${file}\n")
      # These run on the host. They count in the digest, as they decide what a key stands for.
      if(file MATCHES "^axfold/kit/(print|text|traits)\\.h$")
        continue()
      endif()
      file(READ "${path}" text)
      string(REGEX REPLACE "([\\\\\"?])" "\\\\\\1" text "${text}")
      string(REPLACE "\n" "\\n\"\n\"" text "${text}")
      string(APPEND rows "{\"${file}\",\n\"${text}\"},\n")
      math(EXPR count "${count} + 1")
    endforeach()
  endforeach()
  string(SHA256 digest "${digests}")

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded")
  file(WRITE "${folder}/${name}.new" "/* Made by axfold_embed_sources. */
#include <axfold/kit/text.h>
enum { ${name}_count = ${count} };
static const char ${name}_digest[] = \"${digest}\";
static const axf_source_file ${name}[] = {
${rows}{NULL, NULL}};
")
  file(COPY_FILE "${folder}/${name}.new" "${folder}/${name}.h" ONLY_IF_DIFFERENT)
  # As a system header it may have strings longer than ISO C promises.
  target_include_directories(${target} SYSTEM PRIVATE "${folder}")
endfunction()
