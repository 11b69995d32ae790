ductile_layer(mpi USES collective runtime)
set(FOLDER_ORDER
  .            # the generated constants.hpp
  # What every chapter stands on.
  object       # handles, and the table that finds their objects
  binding      # the types in which entry points pass arguments
  job          # this process in its job, and the hosts of the others
  errors info attributes datatype request
  member       # the members of groups that live in this process, each with its endpoints and requests
  inquiry      # calls that the controller answers
  send_buffer  # the space for buffered sends
  lifecycle    # sessions, and whether MPI is in use
  # The standard's chapters.
  group comm topology point_to_point partitioned collective environment window/engine window file
  dynamic external tools init
  # The extensions.
  endpoints pset store checkpoint ulfm reinit
  # The root, which creates the state of all of them.
  library.*)

target_include_directories(ductile_mpi PUBLIC ${DUCTILE_GENERATED_DIR})
# Nearly every chapter includes these, and parsing them takes longer than compiling a small one.
target_precompile_headers(ductile_mpi PRIVATE comm/comm.hpp inquiry/inquiry_request.hpp ../runtime/process.hpp)
add_dependencies(ductile_mpi ductile_bindings)
