# One shared library for each ABI: its entry points, linked with the core.

set(FOLDER_ORDER fortran fortran/mpich fortran/openmpi standard mpich openmpi openmpi_cxx . arguments)

function(ductile_shared_library target name version)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${version} LIBRARY_OUTPUT_DIRECTORY ${DUCTILE_LIB_DIR})
  install(TARGETS ${target} LIBRARY DESTINATION lib)
  add_dependencies(ductile_libraries ${target})
endfunction()

function(ductile_abi abi name version)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${abi}/*.cpp)
  add_library(ductile_${abi} SHARED ${sources} ${DUCTILE_GENERATED_SOURCES_${abi}})
  ductile_compile_by_folder(ductile_${abi})
  # Its functions are many, and each only passes its arguments on.
  set_source_files_properties(${DUCTILE_GENERATED_DIR}/${abi}/qmpi.cpp PROPERTIES
    COMPILE_OPTIONS "-Og;-fno-sanitize=all" SKIP_UNITY_BUILD_INCLUSION ON)
  add_dependencies(ductile_${abi} ductile_bindings)
  target_include_directories(ductile_${abi}
    PRIVATE ${abi} ${DUCTILE_GENERATED_DIR}/${abi}
    PUBLIC ${DUCTILE_HEADER_DIR_${abi}})
  target_link_libraries(ductile_${abi} PRIVATE ductile_mpi)
  # The service thread runs the library's code until the process ends, so it must never be unloaded.
  target_link_options(ductile_${abi} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,-z,nodelete)
  # A sanitizer's runtime needs the shared C++ library.
  if(NOT DUCTILE_SANITIZE)
    target_link_options(ductile_${abi} PRIVATE -static-libstdc++ LINKER:--no-undefined)
  endif()
  ductile_shared_library(ductile_${abi} ${name} ${version})
endfunction()

# Another name for a library. As a link it is the same library to the loader, so a process never has two.
function(ductile_library_alias alias file)
  file(CREATE_LINK ${file} ${DUCTILE_LIB_DIR}/${alias} SYMBOLIC)
  install(FILES ${DUCTILE_LIB_DIR}/${alias} DESTINATION lib)
endfunction()

# The names by which a linker finds a peer's library. They lie in a folder of the ABI's own, since -lmpi must find the
# library that goes with mpi.h. The wrappers use those that start with ductile_, for which FindMPI finds no other in any prefix.
function(ductile_link_names abi file)
  file(MAKE_DIRECTORY ${DUCTILE_LIB_DIR}/ductile/${abi})
  foreach(name IN LISTS ARGN)
    file(CREATE_LINK ../../${file} ${DUCTILE_LIB_DIR}/ductile/${abi}/lib${name}.so SYMBOLIC)
    install(FILES ${DUCTILE_LIB_DIR}/ductile/${abi}/lib${name}.so DESTINATION lib/ductile/${abi})
  endforeach()
endfunction()

# The library finds the C library beside it, even with another MPI in LD_LIBRARY_PATH.
function(ductile_use_neighbours target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()

# What a prebuilt program loads in place of a peer's C++ bindings.
function(ductile_cxx_library abi name version)
  set(target ductile_${abi}_cxx)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${DUCTILE_GENERATED_DIR}/${abi})
  target_link_libraries(${target} PRIVATE ductile_${abi})
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--no-as-needed)
  ductile_use_neighbours(${target})
  ductile_shared_library(${target} ${name} ${version})
endfunction()

add_custom_target(ductile_libraries)
file(MAKE_DIRECTORY ${DUCTILE_LIB_DIR})

ductile_abi(standard mpi_abi 1)
ductile_library_alias(libmpi_abi.so libmpi_abi.so.1)
ductile_library_alias(libmpi.so libmpi_abi.so.1)

ductile_abi(mpich mpi 12)
ductile_library_alias(libmpich.so.12 libmpi.so.12)
ductile_link_names(mpich libmpi.so.12 ductile_mpich mpi mpich)
ductile_cxx_library(mpich mpicxx 12 mpich/stand_in.c)
ductile_library_alias(libmpichcxx.so.12 libmpicxx.so.12)
ductile_link_names(mpich libmpicxx.so.12 mpicxx mpichcxx)

ductile_abi(openmpi mpi 40)
ductile_link_names(openmpi libmpi.so.40 ductile_openmpi mpi)
set_source_files_properties(${DUCTILE_GENERATED_DIR}/openmpi/cxx_constants.cpp PROPERTIES GENERATED ON)
ductile_cxx_library(openmpi mpi_cxx 40 openmpi_cxx/bindings.cpp ${DUCTILE_GENERATED_DIR}/openmpi/cxx_constants.cpp)
target_compile_options(ductile_openmpi_cxx PRIVATE -fno-exceptions)
ductile_link_names(openmpi libmpi_cxx.so.40 mpi_cxx)

if(NOT DUCTILE_SANITIZE)
  add_subdirectory(fortran)
endif()
