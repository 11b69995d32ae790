ductile_layer(os USES base)

# Before glibc 2.34 these are libraries of their own.
find_package(Threads REQUIRED)
target_link_libraries(ductile_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS} rt)
