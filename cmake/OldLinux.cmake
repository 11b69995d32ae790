# A toolchain file for the oldest Linux that Ductile supports: glibc 2.28, as in RHEL 8. DUCTILE_TOOLCHAIN names
# the conda-forge environment that `tools/release` makes.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DUCTILE_TOOLCHAIN)
set(triple ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER ${DUCTILE_TOOLCHAIN}/bin/${triple}-gcc)
set(CMAKE_CXX_COMPILER ${DUCTILE_TOOLCHAIN}/bin/${triple}-g++)
set(DUCTILE_GFORTRAN ${DUCTILE_TOOLCHAIN}/bin/${triple}-gfortran CACHE FILEPATH "")

# The compiler's own specs would have every binary search the toolchain's folder, also once it is installed.
add_link_options(-specs=builtin.specs)
set(CMAKE_BUILD_RPATH ${DUCTILE_TOOLCHAIN}/lib)

# Nothing of this machine's own may get in.
set(CMAKE_FIND_ROOT_PATH ${DUCTILE_TOOLCHAIN})
set(CMAKE_PREFIX_PATH ${DUCTILE_TOOLCHAIN})
foreach(kind IN ITEMS LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
include_directories(SYSTEM ${DUCTILE_TOOLCHAIN}/include)
