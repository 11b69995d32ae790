! Uses all three interfaces as Open MPI declares them. Every rank prints "done".
module callbacks
  use mpi_f08
  use checks
  implicit none
  integer :: handled = 0
contains
  subroutine add(in, inout, length, datatype)
    use, intrinsic :: iso_c_binding
    type(c_ptr), value :: in, inout
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: left, right
    call c_f_pointer(in, left)
    call c_f_pointer(inout, right)
    call expect(datatype == MPI_INTEGER .and. length == 1, "a reduction's datatype")
    right = right + left
  end subroutine

  subroutine handle(comm, code)
    type(MPI_Comm) :: comm
    integer :: code
    if (comm == MPI_COMM_WORLD) handled = code
  end subroutine
end module

subroutine with_the_header()
  use checks
  implicit none
  include 'mpif.h'
  integer :: ierror
  integer(kind=MPI_ADDRESS_KIND) :: bound
  logical :: found
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found, ierror)
  call expect(found .and. bound == huge(ierror), "MPI_TAG_UB")
end subroutine

subroutine with_the_module()
  use mpi
  use checks
  implicit none
  integer :: ierror, size, requests(2), statuses(MPI_STATUS_SIZE, 2)
  real(8) :: values(3), copies(3)
  values = 1
  call MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror)
  call MPI_Irecv(copies, 3, MPI_REAL8, 0, 5, MPI_COMM_SELF, requests(1), ierror)
  call MPI_Isend(values, 3, MPI_REAL8, 0, 5, MPI_COMM_SELF, requests(2), ierror)
  call MPI_Waitall(2, requests, statuses, ierror)
  call MPI_Sizeof(values, size, ierror)
  call expect(all(copies == 2) .and. all(requests == MPI_REQUEST_NULL) .and. statuses(MPI_TAG, 1) == 5, "messages")
  call expect(size == 8, "MPI_Sizeof")
end subroutine

program for_openmpi
  use callbacks
  implicit none
  type(MPI_Op) :: op
  type(MPI_Errhandler) :: handler
  type(MPI_Request) :: request
  character(len=MPI_MAX_OBJECT_NAME) :: name
  integer :: total, length
  call MPI_Init()
  call with_the_header()
  call with_the_module()
  total = 1
  call MPI_Op_create(add, .true., op)
  call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_F_sync_reg(total)
  call expect(total == 2 .and. request == MPI_REQUEST_NULL, "a reduction")
  call MPI_Comm_get_name(MPI_COMM_WORLD, name, length)
  call expect(name == "MPI_COMM_WORLD", "a name")
  call MPI_Comm_create_errhandler(handle, handler)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler)
  call MPI_Send(name, 1, MPI_CHARACTER, 9, 0, MPI_COMM_WORLD)
  call expect(handled == MPI_ERR_RANK, "an error handler")
  call MPI_Finalize()
  print "(a)", "done"
end program
