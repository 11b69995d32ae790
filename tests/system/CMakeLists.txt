# Whole jobs, for what a conformance case cannot do: start and end MPI, lose processes, and watch from outside.

file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(system_${name} ${source})
  set_target_properties(system_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(system_${name} PRIVATE ductile_standard)
endforeach()

target_compile_options(system_solver PRIVATE -O2)

add_library(polling_library SHARED programs/polling_library.c)
target_link_libraries(polling_library PRIVATE ductile_standard)
target_link_libraries(system_rollback PRIVATE polling_library)

foreach(suite IN ITEMS examples process reinit ulfm store resize spawn visitors)
  add_test(NAME system.${suite} COMMAND ${DUCTILE_PYTHON} -B -m unittest test_${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(system.${suite} PROPERTIES TIMEOUT 300 LABELS quick
    ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
endforeach()

add_test(NAME system.large_counts COMMAND ${DUCTILE_BIN_DIR}/mpiexec -n 2 $<TARGET_FILE:system_large_counts>)
add_test(NAME system.window_order COMMAND ${DUCTILE_BIN_DIR}/mpiexec -n 2 $<TARGET_FILE:system_window_order>)
add_test(NAME system.slow_unwinder COMMAND ${DUCTILE_BIN_DIR}/mpiexec -n 2 $<TARGET_FILE:system_slow_unwinder>)
# As on Linux before 5.3, the kernel then does not tell who owns a socket.
add_test(NAME system.socket_owners
  COMMAND system_without_system_call netlink $<TARGET_FILE:unit_os> --gtest_filter=LocalSocket.*:NameOfAnotherUser.*)
add_test(NAME system.demo COMMAND ${PROJECT_SOURCE_DIR}/examples/demo.sh ${PROJECT_BINARY_DIR} demo.html)
# A process under a sanitizer takes twenty times as long to start.
set(soak_size --kills 150 --resizes 50)
if(DUCTILE_SANITIZE)
  set(soak_size --kills 24 --resizes 8)
  set_property(TEST system.spawn APPEND PROPERTY ENVIRONMENT SPAWN_ROUNDS=40)
endif()
add_test(NAME system.soak COMMAND ${DUCTILE_PYTHON} -B -m tests.soak --prefix ${PROJECT_BINARY_DIR} ${soak_size}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(system.soak PROPERTIES TIMEOUT 300 LABELS quick)
set_tests_properties(system.large_counts system.window_order system.slow_unwinder system.socket_owners system.demo
  PROPERTIES TIMEOUT 180)

file(GLOB fragments CONFIGURE_DEPENDS *.cmake)
foreach(fragment IN LISTS fragments)
  include(${fragment})
endforeach()
