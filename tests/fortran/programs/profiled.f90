module counters
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int), bind(C) :: c_barriers
  integer :: fortran_barriers = 0, fortran_receives = 0
end module

! A tool that wraps the procedure of mpi_f08.
subroutine MPI_Barrier_f08(comm, ierror)
  use counters
  use mpi_f08, only: MPI_Comm, PMPI_Barrier
  implicit none
  type(MPI_Comm), intent(in) :: comm
  integer, optional, intent(out) :: ierror
  fortran_barriers = fortran_barriers + 1
  call PMPI_Barrier(comm, ierror)
end subroutine

subroutine MPI_Irecv_f08ts(buf, count, datatype, source, tag, comm, request, ierror)
  use counters
  use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Request, PMPI_Irecv
  implicit none
  type(*), asynchronous :: buf(..)
  integer, intent(in) :: count, source, tag
  type(MPI_Datatype), intent(in) :: datatype
  type(MPI_Comm), intent(in) :: comm
  type(MPI_Request), intent(out) :: request
  integer, optional, intent(out) :: ierror
  fortran_receives = fortran_receives + 1
  call PMPI_Irecv(buf, count, datatype, source, tag, comm, request, ierror)
end subroutine

subroutine call_through_mpi()
  use mpi
  implicit none
  integer :: ierror
  call MPI_Barrier(MPI_COMM_WORLD, ierror)
  call PMPI_Barrier(MPI_COMM_WORLD, ierror)
end subroutine

program profiled
  use checks
  use counters
  use mpi_f08
  implicit none
  type :: pair
    integer :: first = 0, second = 0
  end type
  type(pair), asynchronous :: pairs(2)
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Irecv(pairs%second, 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
  call MPI_Send([1, 2], 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call expect(fortran_receives == 1 .and. all(pairs%second == [1, 2]), 'a section through a wrapper')
  call MPI_Barrier(MPI_COMM_WORLD)
  call expect(fortran_barriers == 1 .and. c_barriers == 0, 'a call that Fortran wraps')
  call call_through_mpi()
  call expect(fortran_barriers == 1 .and. c_barriers == 1, 'a call that C wraps')
  call MPI_Finalize()
  print *, 'done'
end program
