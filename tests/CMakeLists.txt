# Tests are many and short, so they take longer to optimise than to run.
add_compile_options(-O0)
# Before glibc 2.34 these are libraries of their own.
link_libraries(pthread dl rt)

# ductile_shared_headers(NAME HEADER...)
#
# Parses headers once, for the programs that say target_precompile_headers(... REUSE_FROM NAME).
function(ductile_shared_headers name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "int main() {}\n")
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

ductile_shared_headers(standard_headers <algorithm> <array> <functional> <numeric> <random> <string> <thread> <vector>)

add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(abi)
add_subdirectory(launcher)
add_subdirectory(system)
add_subdirectory(python)
add_subdirectory(cluster)
add_subdirectory(instructions)
add_subdirectory(collective_model)
add_subdirectory(memory_model)
if(TARGET ductile_fortran)
  add_subdirectory(fortran)
endif()

# The Python that needs no build.
foreach(folder IN ITEMS bench tools)
  add_test(NAME python.${folder} COMMAND ${DUCTILE_PYTHON} -B -m unittest discover -s tests/${folder} -t .
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python.${folder} PROPERTIES TIMEOUT 60)
endforeach()
