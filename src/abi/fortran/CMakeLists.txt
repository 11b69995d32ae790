# The Fortran library of each ABI. It calls the C library and includes nothing of the core, so a change there does not
# rebuild it. The target ductile_fortran stands for all of it.

find_program(DUCTILE_GFORTRAN gfortran DOC "The compiler of the Fortran modules")
if(NOT DUCTILE_GFORTRAN)
  message(WARNING "Without gfortran, Fortran programs get mpif.h but no modules; `make deps` installs it.")
endif()

set(generated_dir ${DUCTILE_GENERATED_DIR}/fortran)
file(GLOB_RECURSE generator_inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/api/*.api ${PROJECT_SOURCE_DIR}/api/*.toml
  ${PROJECT_SOURCE_DIR}/tools/bindings/*.py ${PROJECT_SOURCE_DIR}/tools/bindings/templates/fortran/*)
set(generated)
foreach(abi IN LISTS DUCTILE_ABIS)
  list(APPEND generated ${generated_dir}/${abi}/entries.cpp ${generated_dir}/${abi}/definitions.f90
    ${generated_dir}/${abi}/interfaces.f90 ${DUCTILE_HEADER_DIR_${abi}}/mpif.h ${DUCTILE_HEADER_DIR_${abi}}/mpif-ext.h)
endforeach()
add_custom_command(
  OUTPUT ${generated_dir}/stamp
  BYPRODUCTS ${generated}
  COMMAND ${DUCTILE_PYTHON} -B -m tools.bindings.fortran api ${generated_dir} ${DUCTILE_INCLUDE_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated_dir}/stamp
  DEPENDS ${generator_inputs}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating the Fortran bindings"
  VERBATIM)
add_custom_target(ductile_fortran_bindings DEPENDS ${generated_dir}/stamp)
add_custom_target(ductile_fortran)

# Writes the module files beside mpif.h, and gives the library their code.
function(ductile_fortran_modules target abi)
  set(folder ${generated_dir}/${abi})
  set(headers ${DUCTILE_HEADER_DIR_${abi}})
  add_custom_command(
    OUTPUT ${folder}/definitions.o
    BYPRODUCTS ${headers}/mpi.mod ${headers}/mpi_f08.mod
    COMMAND ${DUCTILE_GFORTRAN} -ffree-line-length-none -J${headers} -O1 -fPIC -c definitions.f90
    COMMAND ${DUCTILE_GFORTRAN} -ffree-line-length-none -J${headers} -fsyntax-only interfaces.f90
    DEPENDS ${folder}/definitions.f90 ${folder}/interfaces.f90
    WORKING_DIRECTORY ${folder}
    COMMENT "Compiling the Fortran modules of the ${abi} ABI"
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/definitions.o)
endfunction()

# `names` is the folder that has the linker names of its variables.
function(ductile_fortran_library abi name version names)
  set(target ductile_${abi}_fortran)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${names}/*.cpp)
  add_library(${target} SHARED ${sources} ${generated_dir}/${abi}/entries.cpp)
  ductile_compile_by_folder(${target})
  add_dependencies(${target} ductile_bindings ductile_fortran_bindings)
  add_dependencies(ductile_fortran ${target})
  if(DUCTILE_GFORTRAN)
    ductile_fortran_modules(${target} ${abi})
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${DUCTILE_GENERATED_DIR}/${abi})
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-strict-aliasing -fno-function-sections)
  # The entry points are many, and each only passes its arguments on.
  set_source_files_properties(${generated_dir}/${abi}/entries.cpp PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:Release>:-Og> SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(${target} PUBLIC ductile_${abi})
  # The C library keeps pointers to its callbacks, so it must never be unloaded.
  target_link_options(${target} PRIVATE -static-libstdc++
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,--no-undefined,-z,nodelete)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS_NO_SHARED ON)
  ductile_use_neighbours(${target})
  ductile_shared_library(${target} ${name} ${version})
endfunction()

ductile_fortran_library(standard mpifort_abi 1 mpich)
ductile_library_alias(libmpifort_abi.so libmpifort_abi.so.1)
ductile_library_alias(libmpifort.so libmpifort_abi.so.1)

ductile_fortran_library(mpich mpifort 12 mpich)
ductile_library_alias(libmpichfort.so.12 libmpifort.so.12)
ductile_link_names(mpich libmpifort.so.12 ductile_mpich_fortran mpifort mpichfort)

# Open MPI has a library for each interface.
ductile_fortran_library(openmpi mpi_mpifh 40 openmpi)
foreach(name IN ITEMS mpi_usempi mpi_usempi_ignore_tkr mpi_usempif08)
  ductile_library_alias(lib${name}.so.40 libmpi_mpifh.so.40)
endforeach()
ductile_link_names(openmpi libmpi_mpifh.so.40 ductile_openmpi_fortran mpi_mpifh mpi_usempi_ignore_tkr mpi_usempif08)
