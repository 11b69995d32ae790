# The commands as users run them, with real processes.

set(quick_suites launch output status mpi steering hosts report peer_scripts tasks)
foreach(suite IN LISTS quick_suites ITEMS signals limits buffering help install delivery.Package)
  add_test(NAME launcher.${suite} COMMAND ${DUCTILE_PYTHON} -B -m unittest test_${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(launcher.${suite} PROPERTIES TIMEOUT 180
    ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};DUCTILE_SANITIZE=${DUCTILE_SANITIZE}")
  if(suite IN_LIST quick_suites)
    set_tests_properties(launcher.${suite} PROPERTIES LABELS quick)
  endif()
endforeach()
