# Flags for everything that is built, and the shape of the build tree.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-g1")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build tree has the installed tree's shape, so the commands find their files the same way in both.
set(DUCTILE_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(DUCTILE_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(DUCTILE_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)

add_compile_options(-Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local> -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
if(DUCTILE_WERROR)
  add_compile_options(-Werror)
endif()

# For code that runs where no library is: neither the C library, nor the compiler's, nor a sanitizer's.
set(DUCTILE_WITHOUT_LIBRARY -O2 -fno-builtin -fno-exceptions -fno-stack-protector -fno-sanitize=all)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND DUCTILE_WITHOUT_LIBRARY -mno-outline-atomics)
  # GCC otherwise tells of changes in how its own versions before 10 passed some classes.
  add_compile_options(-Wno-psabi)
endif()

if(DUCTILE_SANITIZE)
  # With -Og, instrumented code is quicker both to compile and to run.
  add_compile_options(-Og -fsanitize=${DUCTILE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These check every use of a pointer, which doubles the compile time. A wild pointer is caught without them.
  add_compile_options(-fno-sanitize=null,vptr,alignment,object-size,pointer-overflow)
  add_link_options(-fsanitize=${DUCTILE_SANITIZE})
  # ThreadSanitizer ignores fences. Ours decide only who wakes whom, and publish no data.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
