# One program for each layer, from the folder that mirrors it.

find_package(GTest REQUIRED)

ductile_shared_headers(unit_headers <gtest/gtest.h> <fmt/core.h> <algorithm> <random> <thread>)
target_link_libraries(unit_headers PRIVATE GTest::gtest)

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM entries CMakeLists.txt)

foreach(layer IN LISTS entries)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_executable(unit_${layer} ${sources})
  ductile_compile_by_folder(unit_${layer})
  target_include_directories(unit_${layer} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(unit_${layer} PRIVATE ductile_${layer} GTest::gtest_main)
  target_precompile_headers(unit_${layer} REUSE_FROM unit_headers)
  add_test(NAME unit.${layer} COMMAND unit_${layer} --gtest_brief=1)
  set_tests_properties(unit.${layer} PROPERTIES TIMEOUT 300 LABELS quick)
endforeach()

# The simulated cluster runs the agents' core around the controller.
target_link_libraries(unit_control PRIVATE ductile_agent)
add_dependencies(unit_image ductile_restorer)
target_compile_definitions(unit_image PRIVATE RESTORER="$<TARGET_FILE:ductile_restorer>")
target_compile_definitions(unit_launcher PRIVATE STORED_FORMATS="${CMAKE_CURRENT_SOURCE_DIR}/launcher/checkpoint/stored")
