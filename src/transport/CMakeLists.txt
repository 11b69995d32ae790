ductile_layer(transport USES os)
set(FOLDER_ORDER channel shm stream remote tcp fabric .)

# The layers that decide what ranks say to each other, and how.
set(patterns transport messaging datatype collective store mpi)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.?pp")
file(GLOB_RECURSE marked CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
list(JOIN marked "\n" lines)
set(listing ${CMAKE_CURRENT_BINARY_DIR}/marked_sources.txt)
set(mark ${CMAKE_CURRENT_BINARY_DIR}/build_mark.cpp)
file(CONFIGURE OUTPUT ${listing} CONTENT "${lines}\n")
add_custom_command(OUTPUT ${mark}
  COMMAND ${CMAKE_COMMAND} -DLIST=${listing} -DOUTPUT=${mark} -P ${PROJECT_SOURCE_DIR}/cmake/BuildMark.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${marked} ${listing} ${PROJECT_SOURCE_DIR}/cmake/BuildMark.cmake
  VERBATIM)
target_sources(ductile_transport PRIVATE ${mark})
