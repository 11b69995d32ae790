foreach(suite IN ITEMS LongMessage SavedLongMessage)
  add_test(NAME system.${suite} COMMAND ${DUCTILE_PYTHON} -B -m unittest test_long_messages.${suite}Test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(system.${suite} PROPERTIES TIMEOUT 300
    ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
endforeach()
# A process under a sanitizer cannot be saved.
set_tests_properties(system.LongMessage PROPERTIES LABELS quick)
