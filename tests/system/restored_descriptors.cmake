# A process under a sanitizer cannot be saved, so these have no label.
add_test(NAME system.restored_descriptors COMMAND ${DUCTILE_PYTHON} -B -m unittest test_restored_descriptors
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(system.restored_descriptors PROPERTIES TIMEOUT 300
  ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
