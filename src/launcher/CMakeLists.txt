# Loading a shared library costs a good part of a small job's whole time, so the commands link statically
# what they can.
find_library(UV_LIBRARY NAMES libuv_a.a libuv.a uv REQUIRED)
find_library(SODIUM_LIBRARY NAMES libsodium.a sodium REQUIRED)
find_package(nlohmann_json REQUIRED)
# hwloc is loaded by name, and only for a job that needs it.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)

# Each part includes only from those before it, which tools/check_layers.py checks.
set(FOLDER_ORDER
  common audit loop options binding process network slurm input output checkpoint/legacy
  agent plan cluster requests status report checkpoint job.* direct commands)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "_main.cpp$|^audit/")
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(ductile_launcher STATIC ${sources})
ductile_compile_by_folder(ductile_launcher)
target_link_libraries(ductile_launcher PUBLIC ductile_agent ductile_undo ductile_store ductile_transport
  PRIVATE ${UV_LIBRARY} ${SODIUM_LIBRARY} nlohmann_json::nlohmann_json)
target_include_directories(ductile_launcher SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})

add_custom_target(ductile_commands ALL)
file(MAKE_DIRECTORY ${DUCTILE_BIN_DIR})

function(ductile_command name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ductile_launcher)
  target_link_options(${name} PRIVATE -Wl,--gc-sections -Wl,--as-needed)
  if(NOT DUCTILE_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${DUCTILE_BIN_DIR} INSTALL_RPATH "${DUCTILE_COMMAND_RPATH}")
  add_dependencies(ductile_commands ${name})
  install(TARGETS ${name} DESTINATION bin)
endfunction()

function(ductile_compiler_wrapper name wrapper_language wrapper_variable wrapper_compiler)
  configure_file(wrapper/compiler_wrapper.sh ${DUCTILE_BIN_DIR}/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${DUCTILE_BIN_DIR}/${name} DESTINATION bin)
endfunction()

function(ductile_alias name original)
  file(CREATE_LINK ${original} ${DUCTILE_BIN_DIR}/${name} SYMBOLIC)
  install(FILES ${DUCTILE_BIN_DIR}/${name} DESTINATION bin)
endfunction()

ductile_command(mpiexec commands/mpiexec_main.cpp)
ductile_alias(mpirun mpiexec)
ductile_command(ductile commands/ductile_main.cpp)

# The dynamic loader runs this in every rank before any library is set up, so it can use none: no C library,
# and no sanitizer's runtime.
file(GLOB audit_sources CONFIGURE_DEPENDS audit/*.cpp)
add_library(ductile_audit MODULE ${audit_sources} ${DUCTILE_HOOK_SOURCES})
target_include_directories(ductile_audit PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(ductile_audit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${DUCTILE_LIB_DIR} LINKER_LANGUAGE C)
target_compile_options(ductile_audit PRIVATE ${DUCTILE_WITHOUT_LIBRARY})
target_link_options(ductile_audit PRIVATE -nostdlib -fno-sanitize=all -Wl,-z,defs -Wl,--as-needed -Wl,-z,noseparate-code)
add_dependencies(mpiexec ductile_audit ductile_restorer)
add_dependencies(ductile ductile_audit ductile_restorer)
if(TARGET ductile_companion)
  add_dependencies(ductile_audit ductile_companion)
endif()
install(TARGETS ductile_audit DESTINATION lib)

ductile_compiler_wrapper(mpicc C DUCTILE_CC cc)
ductile_compiler_wrapper(mpicxx C++ DUCTILE_CXX c++)
ductile_alias(mpic++ mpicxx)
ductile_compiler_wrapper(mpifort Fortran DUCTILE_FC gfortran)
ductile_alias(mpif90 mpifort)
ductile_alias(mpif77 mpifort)

include(${PROJECT_SOURCE_DIR}/cmake/Packages.cmake)
