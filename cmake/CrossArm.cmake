# A toolchain file for aarch64, on a machine of another kind. DUCTILE_SYSROOT names the tree of Debian's arm64
# packages that `tests/guest` makes.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DUCTILE_SYSROOT)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${DUCTILE_SYSROOT})
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(DUCTILE_GFORTRAN /usr/bin/aarch64-linux-gnu-gfortran CACHE FILEPATH "")
# As the newer distributions compile, so that the tests meet signed return addresses.
set(CMAKE_C_FLAGS_INIT -mbranch-protection=standard)
set(CMAKE_CXX_FLAGS_INIT -mbranch-protection=standard)

foreach(kind IN ITEMS LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

# For the build's own steps. The tests run in a guest, so CMAKE_CROSSCOMPILING_EMULATOR must stay unset.
set(DUCTILE_EMULATOR qemu-aarch64-static -L ${DUCTILE_SYSROOT})
