# The Python package, in real jobs with Debian's mpi4py. `make acceptance` runs the same tests with other builds.

# Python cannot load a library that needs a sanitizer's runtime.
if(DUCTILE_SANITIZE)
  return()
endif()

ductile_find_python(DUCTILE_NUMPY_PYTHON numpy "A Python with NumPy, for the package's tests")
if(NOT DUCTILE_NUMPY_PYTHON)
  message(WARNING "Without NumPy the Python package is not tested; `make deps` installs it.")
  return()
endif()

foreach(suite IN ITEMS package resilient calls examples)
  add_test(NAME python_package.${suite} COMMAND ${DUCTILE_NUMPY_PYTHON} -B -m unittest tests.python.test_${suite}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python_package.${suite} PROPERTIES TIMEOUT 300
    ENVIRONMENT "DUCTILE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
endforeach()
