cmake_minimum_required(VERSION 3.25)
project(Ductile VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ON)
option(DUCTILE_WERROR "Treat warnings as errors" OFF)
set(DUCTILE_COMMAND_RPATH "" CACHE STRING "Where the installed commands find libuv, libsodium and hwloc")
set(DUCTILE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Layers.cmake)
include(cmake/Bindings.cmake)

add_subdirectory(src)

include(cmake/Python.cmake)
include(cmake/Manual.cmake)
include(cmake/DebianPackage.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
