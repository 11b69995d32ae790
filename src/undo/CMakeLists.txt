ductile_layer(undo USES image)
set(FOLDER_ORDER log . hook record playback)

# The audit module builds these again, without any library.
file(GLOB hook_sources CONFIGURE_DEPENDS hook/*.cpp)
set(DUCTILE_HOOK_SOURCES ${hook_sources} PARENT_SCOPE)
