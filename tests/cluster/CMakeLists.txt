# What `make test-cluster` runs across hosts. Those tests need root, so CTest does not know them.

add_executable(cluster_hosts EXCLUDE_FROM_ALL programs/hosts.cpp)
add_executable(cluster_scenarios EXCLUDE_FROM_ALL ../launcher/programs/scenarios.c)
add_executable(cluster_shared_files EXCLUDE_FROM_ALL programs/shared_files.cpp)
foreach(name IN ITEMS hosts scenarios shared_files)
  set_target_properties(cluster_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(cluster_${name} PRIVATE ductile_standard)
endforeach()

add_custom_target(cluster_tests)
add_dependencies(cluster_tests ductile_commands thread_tests cluster_hosts cluster_scenarios)
foreach(abi IN LISTS DUCTILE_ABIS)
  add_executable(chaos_${abi} EXCLUDE_FROM_ALL programs/chaos.cpp)
  # The serial run that checks a long job's answer must take seconds.
  target_compile_options(chaos_${abi} PRIVATE -O2)
  target_link_libraries(chaos_${abi} PRIVATE ductile_${abi})
  add_dependencies(cluster_tests chaos_${abi})
endforeach()
foreach(name IN ITEMS checkpointed dictionary process_sets reinit saved_objects solver spawn store ulfm visitors window_failures)
  add_dependencies(cluster_tests system_${name})
endforeach()

add_custom_target(guest_tests)
add_dependencies(guest_tests cluster_tests cluster_shared_files unit_transport system_travelling)
