foreach(name IN ITEMS a b)
  add_library(chained_tool_${name} MODULE programs/chained_tool.c)
  target_compile_definitions(chained_tool_${name} PRIVATE NAME="${name}")
  target_link_libraries(chained_tool_${name} PRIVATE ductile_standard)
endforeach()

# A sanitizer handles crashes itself, and must be the first library, so these lack the label "quick".
foreach(suite IN ITEMS diagnosis tool_chains)
  add_test(NAME system.${suite} COMMAND ${DUCTILE_PYTHON} -B -m unittest test_${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(system.${suite} PROPERTIES TIMEOUT 300
    ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
endforeach()
