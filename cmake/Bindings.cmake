# Runs the generator over the interface table. The target ductile_bindings stands for all that it makes.

function(ductile_can_import result python)
  execute_process(COMMAND ${python} -c "import ${modules}" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The first Python that has the modules: one from a version manager often comes before the system's and lacks them.
function(ductile_find_python variable modules meaning)
  find_program(${variable} python3 VALIDATOR ductile_can_import DOC "${meaning}")
endfunction()

ductile_find_python(DUCTILE_PYTHON "jinja2, tomllib" "Python 3.11 or later, with Jinja2")
if(NOT DUCTILE_PYTHON)
  message(FATAL_ERROR "The build needs Python 3.11 or later with Jinja2; `make deps` installs both.")
endif()

set(DUCTILE_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
set(DUCTILE_HEADER_DIR_standard ${DUCTILE_INCLUDE_DIR})
set(DUCTILE_HEADER_DIR_mpich ${DUCTILE_INCLUDE_DIR}/ductile/mpich)
set(DUCTILE_HEADER_DIR_openmpi ${DUCTILE_INCLUDE_DIR}/ductile/openmpi)
set(DUCTILE_ABIS standard mpich openmpi)

file(GLOB chapters CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/api/functions/*.api)
file(GLOB generator_inputs CONFIGURE_DEPENDS api/*.api api/*.toml tools/bindings/*.py tools/bindings/templates/*)

set(generated ${DUCTILE_GENERATED_DIR}/mpi/constants.hpp)
foreach(abi IN LISTS DUCTILE_ABIS)
  list(TRANSFORM chapters REPLACE ".*/(.*)\\.api$" ${DUCTILE_GENERATED_DIR}/${abi}/\\1.cpp
    OUTPUT_VARIABLE DUCTILE_GENERATED_SOURCES_${abi})
  list(APPEND DUCTILE_GENERATED_SOURCES_${abi} ${DUCTILE_GENERATED_DIR}/${abi}/qmpi.cpp)
  list(APPEND generated ${DUCTILE_GENERATED_SOURCES_${abi}} ${DUCTILE_GENERATED_DIR}/${abi}/translation.hpp
    ${DUCTILE_GENERATED_DIR}/${abi}/handle_values.hpp
    ${DUCTILE_HEADER_DIR_${abi}}/mpi.h ${DUCTILE_HEADER_DIR_${abi}}/mpi-ext.h)
endforeach()
list(APPEND DUCTILE_GENERATED_SOURCES_openmpi ${DUCTILE_GENERATED_DIR}/openmpi/objects.cpp)
list(APPEND generated ${DUCTILE_GENERATED_DIR}/openmpi/objects.cpp ${DUCTILE_GENERATED_DIR}/openmpi/cxx_constants.cpp)

# The generator leaves unchanged files alone, so a stamp records that it has run.
add_custom_command(
  OUTPUT ${DUCTILE_GENERATED_DIR}/stamp
  BYPRODUCTS ${generated}
  COMMAND ${DUCTILE_PYTHON} -B -m tools.bindings api ${DUCTILE_GENERATED_DIR} ${DUCTILE_INCLUDE_DIR}
    ${PROJECT_VERSION}
  COMMAND ${CMAKE_COMMAND} -E touch ${DUCTILE_GENERATED_DIR}/stamp
  DEPENDS ${chapters} ${generator_inputs}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating the bindings"
  VERBATIM)
add_custom_target(ductile_bindings DEPENDS ${DUCTILE_GENERATED_DIR}/stamp)
set_source_files_properties(${generated} PROPERTIES GENERATED ON)

configure_file(include/ductile/resilient.hpp ${DUCTILE_INCLUDE_DIR}/ductile/resilient.hpp COPYONLY)
install(DIRECTORY ${DUCTILE_INCLUDE_DIR}/ DESTINATION include)
