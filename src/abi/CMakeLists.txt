# One shared library for each ABI: its entry points, linked with the core.

set(FOLDER_ORDER fortran standard mpich . arguments)

# It gets no link without the version: -lmpi must not find the MPICH ABI, since mpi.h is the standard's.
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

add_custom_target(ductile_libraries)
file(MAKE_DIRECTORY ${DUCTILE_LIB_DIR})

ductile_abi(standard mpi_abi 1)
ductile_abi(mpich mpi 12)
ductile_library_alias(libmpi_abi.so libmpi_abi.so.1)
ductile_library_alias(libmpi.so libmpi_abi.so.1)
ductile_library_alias(libmpich.so.12 libmpi.so.12)

add_library(ductile_mpich_cxx SHARED mpich/stand_in.c)
target_link_libraries(ductile_mpich_cxx PRIVATE ductile_mpich)
target_link_options(ductile_mpich_cxx PRIVATE LINKER:--no-as-needed)
set_target_properties(ductile_mpich_cxx PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
ductile_shared_library(ductile_mpich_cxx mpicxx 12)
ductile_library_alias(libmpichcxx.so.12 libmpicxx.so.12)

if(NOT DUCTILE_SANITIZE)
  add_subdirectory(fortran)
endif()
