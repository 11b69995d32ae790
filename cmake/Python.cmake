# The Python package, in lib/python of the build tree and of the installed tree. It is pure Python, so one copy
# serves every interpreter. pip can also install it from there.

set(python_source_dir ${PROJECT_SOURCE_DIR}/python)
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${python_source_dir} ${python_source_dir}/ductile/*.py)

file(REMOVE_RECURSE ${DUCTILE_LIB_DIR}/python)
foreach(file IN LISTS python_files ITEMS ductile/py.typed pyproject.toml)
  configure_file(${python_source_dir}/${file} ${DUCTILE_LIB_DIR}/python/${file} COPYONLY)
  get_filename_component(folder lib/python/${file} DIRECTORY)
  install(FILES ${python_source_dir}/${file} DESTINATION ${folder})
endforeach()
