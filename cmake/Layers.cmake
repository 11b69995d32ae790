# ductile_compile_by_folder(TARGET)
#
# Most of a small file's compile time goes into the standard headers, so the files of a folder are compiled as one.
# Names in unnamed namespaces must therefore differ within a folder.
function(ductile_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    string(REGEX REPLACE ".*/([^/]+)/([^/]+)/[^/]+$" "\\1_\\2" group ${source})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# ductile_layer(NAME [WITHOUT folder] [USES layer...])
#
# Makes the static library ductile_NAME from the sources below the current folder, except those in WITHOUT.
function(ductile_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" WITHOUT USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/${name}/${layer_WITHOUT}/")
  add_library(ductile_${name} STATIC ${sources})
  target_include_directories(ductile_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  ductile_compile_by_folder(ductile_${name})
  list(TRANSFORM layer_USES PREPEND ductile_)
  target_link_libraries(ductile_${name} PUBLIC ${layer_USES})
endfunction()
