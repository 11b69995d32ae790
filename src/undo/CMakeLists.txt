ductile_layer(undo USES image WITHOUT companion)
set(FOLDER_ORDER log . hook capture companion record playback)

# The audit module builds these again, without any library.
file(GLOB hook_sources CONFIGURE_DEPENDS hook/*.cpp)
set(DUCTILE_HOOK_SOURCES ${hook_sources} PARENT_SCOPE)

# A process under a sanitizer cannot be saved, and a program without one could not load the library.
if(NOT DUCTILE_SANITIZE)
  add_library(ductile_companion MODULE companion/library.cpp)
  target_link_libraries(ductile_companion PRIVATE ductile_undo)
  set_target_properties(ductile_companion PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${DUCTILE_LIB_DIR})
  target_link_options(ductile_companion PRIVATE -static-libstdc++
    LINKER:--exclude-libs,ALL,--gc-sections,--as-needed,--no-undefined,-z,nodelete,-z,now,-soname,libductile_companion.so)
  install(TARGETS ductile_companion DESTINATION lib)
endif()
