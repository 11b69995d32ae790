# The headers and libraries as a compiler, a linker and the loader see them.

foreach(abi IN LISTS DUCTILE_ABIS)
  foreach(program IN ITEMS any_time profiled)
    add_executable(${program}_${abi} programs/${program}.c)
    target_link_libraries(${program}_${abi} PRIVATE ductile_${abi})
    add_test(NAME abi.${program}.${abi} COMMAND ${program}_${abi})
    set_tests_properties(abi.${program}.${abi} PROPERTIES TIMEOUT 60)
  endforeach()
endforeach()
set_tests_properties(abi.any_time.standard PROPERTIES LABELS quick)

set(suites headers libraries manual peer_headers)
if(NOT DUCTILE_SANITIZE)
  list(APPEND suites openmpi choosing)
endif()
foreach(suite IN LISTS suites)
  add_test(NAME abi.${suite} COMMAND ${DUCTILE_PYTHON} -B -m unittest -v tests.abi.test_${suite}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(abi.${suite} PROPERTIES TIMEOUT 180
    ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};DUCTILE_SANITIZE=${DUCTILE_SANITIZE}")
endforeach()
# The first run on a machine downloads MPICH and Open MPI.
set(with_peers abi.peer_headers)
if(NOT DUCTILE_SANITIZE)
  list(APPEND with_peers abi.openmpi)
endif()
set_tests_properties(${with_peers} PROPERTIES TIMEOUT 900 SKIP_REGULAR_EXPRESSION "OK \\(skipped")
find_program(MICROMAMBA micromamba NO_CACHE)
if(NOT MICROMAMBA)
  message(STATUS "The tests ${with_peers} will be skipped: they need micromamba to get MPICH and Open MPI")
endif()
