# The files by which pkg-config, find_package and `module` find Ductile. They name no absolute path, so the tree can be moved.

include(CMakePackageConfigHelpers)

set(sanitizer_flag "")
if(DUCTILE_SANITIZE)
  set(sanitizer_flag -fsanitize=${DUCTILE_SANITIZE})
endif()

# `folder` is where the ABI's headers and link names are, below include and lib.
function(ductile_pkg_config package abi folder library fortran_library)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ductile.pc.in ${DUCTILE_LIB_DIR}/pkgconfig/${package}.pc @ONLY)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ductile-fortran.pc.in
    ${DUCTILE_LIB_DIR}/pkgconfig/${package}-fortran.pc @ONLY)
endfunction()

ductile_pkg_config(ductile standard "" mpi_abi mpifort_abi)
ductile_pkg_config(ductile-standard standard "" mpi_abi mpifort_abi)
ductile_pkg_config(ductile-mpich mpich /ductile/mpich ductile_mpich ductile_mpich_fortran)
ductile_pkg_config(ductile-openmpi openmpi /ductile/openmpi ductile_openmpi ductile_openmpi_fortran)
configure_file(${CMAKE_CURRENT_LIST_DIR}/DuctileConfig.cmake.in
  ${DUCTILE_LIB_DIR}/cmake/Ductile/DuctileConfig.cmake @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/modulefile.in ${PROJECT_BINARY_DIR}/share/modulefiles/ductile @ONLY)
# Programs written for one release keep working with every later one.
write_basic_package_version_file(${DUCTILE_LIB_DIR}/cmake/Ductile/DuctileConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)

install(DIRECTORY ${DUCTILE_LIB_DIR}/pkgconfig ${DUCTILE_LIB_DIR}/cmake DESTINATION lib)
