# The man pages and the shell's completion, which come from the commands' own tables, and the manual.

set(share_dir ${PROJECT_BINARY_DIR}/share)
set(man_dir ${share_dir}/man/man1)
set(completion_dir ${share_dir}/bash-completion/completions)
file(GLOB_RECURSE manual_inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/manual/*.py
  ${PROJECT_SOURCE_DIR}/tools/manual/*.jinja)

add_custom_command(
  OUTPUT ${man_dir}/mpiexec.1 ${man_dir}/ductile.1 ${completion_dir}/ductile
  COMMAND ${DUCTILE_PYTHON} -B -m tools.manual ${share_dir} ${DUCTILE_EMULATOR} $<TARGET_FILE:ductile>
  DEPENDS ductile ${manual_inputs} ${PROJECT_SOURCE_DIR}/tools/bindings/rendering.py
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating the man pages"
  VERBATIM)
add_custom_target(ductile_manual ALL DEPENDS ${man_dir}/mpiexec.1)

file(MAKE_DIRECTORY ${man_dir} ${completion_dir})
file(CREATE_LINK mpiexec.1 ${man_dir}/mpirun.1 SYMBOLIC)
foreach(command IN ITEMS mpiexec mpirun)
  file(CREATE_LINK ductile ${completion_dir}/${command} SYMBOLIC)
endforeach()

install(DIRECTORY ${share_dir}/ DESTINATION share)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/ductile)
install(FILES bench/README.md bench/results.md bench/collectives-model.md DESTINATION share/doc/ductile/bench)
install(FILES api/README.md DESTINATION share/doc/ductile/api)
install(FILES tests/cluster/README.md DESTINATION share/doc/ductile/tests/cluster)
install(FILES tests/guest/README.md DESTINATION share/doc/ductile/tests/guest)
install(FILES tests/conformance/README.md DESTINATION share/doc/ductile/tests/conformance)
install(DIRECTORY docs examples DESTINATION share/doc/ductile USE_SOURCE_PERMISSIONS)
