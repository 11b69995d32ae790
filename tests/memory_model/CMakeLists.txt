# The checker answers the calls of GCC's -fsanitize=thread in place of libtsan, so no real sanitizer can join it.
if(DUCTILE_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

include_directories(${CMAKE_CURRENT_SOURCE_DIR})
link_libraries(ductile_os)

file(GLOB checker_sources CONFIGURE_DEPENDS checker/*.cpp)
add_library(memory_checker OBJECT ${checker_sources})
target_compile_options(memory_checker PRIVATE -O2)
target_compile_definitions(memory_checker PRIVATE ADDR2LINE="${CMAKE_ADDR2LINE}" SOURCE_ROOT="${PROJECT_SOURCE_DIR}/")
set(replaced memcmp memcpy memmove memset syscall clock_gettime pthread_mutex_lock pthread_mutex_unlock
  pthread_key_create pthread_setspecific)
list(TRANSFORM replaced PREPEND LINKER:--wrap=)
target_link_options(memory_checker INTERFACE ${replaced} LINKER:--gc-sections)

set(checked_sources
  messaging/biased_lock.cpp messaging/entry_handshake.cpp mpi/object/object.cpp mpi/object/object_table.cpp
  store/segment_mapping.cpp transport/shm/arena.cpp transport/shm/copy_claims.cpp transport/shm/peer_memory.cpp
  transport/shm/pool.cpp transport/shm/ring.cpp transport/shm/shared_heap.cpp transport/shm/shm_channels.cpp
  transport/shm/shm_receiver.cpp transport/shm/shm_sender.cpp undo/hook/descriptor_cache.cpp)
list(TRANSFORM checked_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.cpp)

add_executable(memory_model main.cpp ${scenarios} ${checked_sources})
target_include_directories(memory_model PRIVATE ${DUCTILE_GENERATED_DIR})
add_dependencies(memory_model ductile_bindings)
add_executable(memory_model_litmus litmus.cpp)
set_target_properties(memory_checker memory_model PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

foreach(program IN ITEMS memory_model memory_model_litmus)
  # The checker sees a copy only as a call, and undoes the initialisation of a static only as plain stores.
  target_compile_options(${program} PRIVATE -Og -g1 -fsanitize=thread --param=tsan-instrument-func-entry-exit=0
    -Wno-tsan -fno-builtin -U_FORTIFY_SOURCE -fno-threadsafe-statics
    "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/checker/spin_hook.hpp")
  target_link_libraries(${program} PRIVATE memory_checker)
endforeach()

add_test(NAME memory_model.checker COMMAND memory_model_litmus)
add_test(NAME memory_model.protocols COMMAND memory_model)
set_tests_properties(memory_model.checker memory_model.protocols PROPERTIES TIMEOUT 300)
