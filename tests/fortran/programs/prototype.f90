! Calls Open MPI's extensions and its prototype of process sets, as programs for those do.
subroutine with_the_headers()
  use checks
  implicit none
  include 'mpif.h'
  include 'mpif-ext.h'
  call expect(OMPI_HAVE_MPI_EXT_FTMPI == 1 .and. MPIX_ERR_REVOKED == MPI_ERR_REVOKED, 'mpif-ext.h')
end subroutine

subroutine with_mpi_f08()
  use mpi_f08
  use mpi_f08_ext
  use checks
  implicit none
  type(MPI_Request) :: request
  integer, asynchronous :: values(4)
  integer :: flag
  flag = 5
  values = 3
  call MPIX_Comm_agree(MPI_COMM_WORLD, flag)
  call MPIX_Allreduce_init(values(1), values(2), 1, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, MPI_INFO_NULL, request)
  values(1) = flag
  call MPI_Start(request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call expect(values(2) == 5, 'mpi_f08_ext')
end subroutine

program prototype
  use mpi
  use mpi_ext
  use checks
  implicit none
  character(len=MPI_MAX_PSET_NAME_LEN) :: inputs(2), outputs(3), value
  integer :: session, op, count, info, found, ierror
  logical :: flag
  call MPI_Init(ierror)
  call with_the_headers()
  call with_mpi_f08()
  call MPI_Session_init(MPI_INFO_NULL, MPI_ERRHANDLER_NULL, session, ierror)
  inputs = ['mpi://WORLD', 'mpi://SELF ']
  outputs = 'untouched'
  op = MPI_PSETOP_UNION
  count = size(outputs)
  call MPI_Session_dyn_v2a_psetop(session, op, inputs, 2, outputs, count, MPI_INFO_NULL, ierror)
  call expect(op == MPI_PSETOP_UNION .and. count == 1 .and. outputs(2) == 'untouched', 'an operation')

  call MPI_Info_create(info, ierror)
  call MPI_Info_set(info, 'next', 'a name', ierror)
  call MPI_Session_set_pset_data(session, outputs(1), info, ierror)
  call MPI_Session_get_pset_data(session, 'mpi://SELF', outputs(1), ['next    ', 'mpi_size'], 2, 1, found, ierror)
  call MPI_Info_get(found, 'next', len(value), value, flag, ierror)
  call expect(flag .and. value == 'a name', 'the data of a set')

  call MPI_Info_set(info, 'mpi_num_procs_add', '1', ierror)
  call MPI_Info_set(info, 'command', 'true', ierror)
  op = MPI_PSETOP_GROW
  count = size(outputs)
  call MPI_Session_dyn_v2a_psetop(session, op, inputs, 1, outputs, count, info, ierror)
  value = outputs(2)
  outputs = ''
  call MPI_Session_dyn_v2a_query_psetop(session, 'mpi://SELF', inputs(1), op, outputs, count, ierror)
  call expect(op == MPI_PSETOP_GROW .and. count == 2 .and. outputs(2) == value, 'a pending change')
  call MPI_Session_dyn_finalize_psetop(session, inputs(1), ierror)
  call MPI_Session_dyn_v2a_query_psetop(session, 'mpi://SELF', inputs(1), op, outputs, count, ierror)
  call expect(op == MPI_PSETOP_NULL, 'a finished change')
  call MPI_Session_finalize(session, ierror)
  call MPI_Finalize(ierror)
  print *, 'done'
end program
