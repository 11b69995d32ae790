add_library(inline_calls SHARED programs/inline_calls.c)
add_library(inline_calls_placed SHARED programs/inline_calls.c)
add_executable(system_inline_calls programs/inline_calls.c)
add_executable(inline_calls_fixed programs/inline_calls.c)
set_target_properties(system_inline_calls PROPERTIES OUTPUT_NAME inline_calls)
target_link_options(inline_calls_fixed PRIVATE -no-pie)
target_link_options(inline_calls_placed PRIVATE LINKER:-Ttext-segment=0x3000000000)
foreach(target IN ITEMS inline_calls inline_calls_placed system_inline_calls inline_calls_fixed)
  target_link_libraries(${target} PRIVATE pthread)
endforeach()

# A process under a sanitizer cannot be saved, so these lack the label "quick".
foreach(suite IN ITEMS checkpoints closed_files foreign_changes increments inline_calls moved_runs process_trees
    restored_descriptors restored_files restored_streams restored_time resume thread_modes tight_memory upgrade)
  add_test(NAME system.${suite} COMMAND ${DUCTILE_PYTHON} -B -m unittest test_${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(system.${suite} PROPERTIES TIMEOUT 600
    ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
endforeach()
# This test builds the first release.
set_tests_properties(system.upgrade PROPERTIES TIMEOUT 1200 PROCESSORS 2)

add_test(NAME system.file_churn COMMAND ${DUCTILE_PYTHON} -B -m tests.soak.files --prefix ${PROJECT_BINARY_DIR}
  --seed 1 --seeds 6 --steps 600 --disturbances 12 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(system.file_churn PROPERTIES TIMEOUT 600)
