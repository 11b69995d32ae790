# Each other file here is one chapter's cases. A program is built for each ABI, and runs in each of these ways.
#
#   standard   the standard ABI, on several numbers of ranks
#   mpich      the MPICH ABI, under MPI_THREAD_MULTIPLE
#   openmpi    Open MPI's ABI, likewise
#   reattach   the job detaches at random calls, and switches between shared memory and byte streams
#   endpoints  the ranks are threads: all in one process, and unevenly over several, once with reattaching
#
# A file whose name starts with "threads" always gets MPI_THREAD_MULTIPLE.

file(GLOB chapters CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM chapters harness.cpp)
list(TRANSFORM chapters REPLACE "\\.cpp$" "")

function(add_conformance_run chapter way abi ranks)
  set(name conformance.${chapter}.${way}.${ranks})
  add_test(NAME ${name} COMMAND ${DUCTILE_BIN_DIR}/mpiexec -n ${ranks} $<TARGET_FILE:${chapter}_${abi}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 180 ENVIRONMENT "${ARGN}")
  if(way STREQUAL "reattach" OR ranks EQUAL 4)
    set_property(TEST ${name} APPEND PROPERTY LABELS quick)
  endif()
  if(way STREQUAL "endpoints" OR (chapter MATCHES "^threads" AND ranks EQUAL 2))
    set_property(TEST ${name} APPEND PROPERTY LABELS quick threads)
  endif()
endfunction()

# The ABIs share the core, so a sanitizer would learn little from the others.
set(abis standard)
if(NOT DUCTILE_SANITIZE)
  list(APPEND abis mpich openmpi)
endif()

foreach(abi IN LISTS abis)
  add_library(harness_${abi} STATIC harness.cpp)
  target_link_libraries(harness_${abi} PUBLIC ductile_${abi})
  foreach(chapter IN LISTS chapters)
    add_executable(${chapter}_${abi} ${chapter}.cpp)
    target_link_libraries(${chapter}_${abi} PRIVATE harness_${abi})
    target_precompile_headers(${chapter}_${abi} REUSE_FROM standard_headers)
  endforeach()
endforeach()

# What the tests with the label "threads" need.
add_custom_target(thread_tests DEPENDS mpiexec)

foreach(chapter IN LISTS chapters)
  add_dependencies(thread_tests ${chapter}_standard)
  set(threads "")
  if(chapter MATCHES "^threads")
    set(threads CONFORMANCE_THREADS=1)
  endif()
  foreach(ranks IN ITEMS 1 2 4 7)
    add_conformance_run(${chapter} standard standard ${ranks} ${threads})
  endforeach()
  if(mpich IN_LIST abis)
    add_conformance_run(${chapter} mpich mpich 3 CONFORMANCE_THREADS=1)
    add_conformance_run(${chapter} openmpi openmpi 3 CONFORMANCE_THREADS=1)
  endif()
  add_conformance_run(${chapter} reattach standard 5 DUCTILE_TEST_REATTACH=100 ${threads})
  add_conformance_run(${chapter} endpoints standard 1 CONFORMANCE_ENDPOINTS=4)
  add_conformance_run(${chapter} endpoints standard 2 CONFORMANCE_ENDPOINTS=1,2)
  add_conformance_run(${chapter} endpoints standard 4 CONFORMANCE_ENDPOINTS=3,0,1,2 DUCTILE_TEST_REATTACH=500)
endforeach()
