! Array sections with gaps, in mpi_f08. Fortran's own assignments give the expected values.
module cases
  use checks
  use mpi_f08
  implicit none
  integer :: rank
contains
  function numbered(count, first) result(values)
    integer, intent(in) :: count, first
    integer :: values(count), index
    values = [(first + index, index = 0, count - 1)]
  end function

  ! Seeded triplets in three dimensions, with any count, blocking or not.
  subroutine any_section()
    integer, asynchronous :: source(6, 5, 4), target(6, 5, 4)
    integer :: expected(6, 5, 4), low(3), high(3), step(3), round, count, seed_size
    integer, allocatable :: sent(:), kept(:)
    type(MPI_Request) :: requests(2)
    real :: chance(10)
    call random_seed(size=seed_size)
    call random_seed(put=numbered(seed_size, 1))
    source = reshape(numbered(120, 1), shape(source))
    do round = 1, 500
      call random_number(chance)
      low = 1 + int(chance(1:3) * shape(source))
      high = 1 + int(chance(4:6) * shape(source))
      step = sign(1 + int(chance(7:9) * 2), high - low)
      sent = pack(source(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3)), .true.)
      count = int(chance(10) * (size(sent) + 1))
      target = 0
      expected = 0
      kept = [sent(:count), spread(0, 1, size(sent) - count)]
      expected(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3)) = &
        reshape(kept, (high - low) / step + 1)
      call MPI_Irecv(target(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3)), count, &
                     MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
      call MPI_Send(sent, count, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD)
      call MPI_Isend(source(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3)), count, &
                     MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, requests(2))
      kept = -1
      call MPI_Recv(kept, count, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      call expect(all(target == expected) .and. all(kept(:count) == sent(:count)), 'a section')
    end do
  end subroutine

  subroutine components_and_substrings()
    type :: particle
      integer :: number = 0
      character(len=3) :: name = '---'
      real(kind=8) :: mass = 0
    end type
    type(particle), asynchronous :: grid(2, 3)
    type(particle), asynchronous, target :: row(4)
    character(len=4), asynchronous :: words(2)
    class(*), allocatable, asynchronous :: anything(:)
    real(kind=8), pointer :: masses(:)
    type(MPI_Request) :: requests(5)
    words = 'abcd'
    masses => row%mass
    allocate(anything, source=[5, 6])
    call MPI_Irecv(grid(:, 3:1:-2)%number, 4, MPI_INTEGER, 0, 1, MPI_COMM_SELF, requests(1))
    call MPI_Irecv(grid(2, :)%name, 9, MPI_CHARACTER, 0, 2, MPI_COMM_SELF, requests(2))
    call MPI_Irecv(masses, 4, MPI_REAL8, 0, 3, MPI_COMM_SELF, requests(3))
    call MPI_Irecv(words(:)(2:3), 4, MPI_CHARACTER, 0, 4, MPI_COMM_SELF, requests(4))
    call MPI_Iallreduce(anything, row(1:2)%number, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(5))
    call MPI_Send(numbered(4, 1), 4, MPI_INTEGER, 0, 1, MPI_COMM_SELF)
    call MPI_Send('onetwosix', 9, MPI_CHARACTER, 0, 2, MPI_COMM_SELF)
    call MPI_Send(real(numbered(4, 1), 8), 4, MPI_REAL8, 0, 3, MPI_COMM_SELF)
    call MPI_Send('WXYZ', 4, MPI_CHARACTER, 0, 4, MPI_COMM_SELF)
    call MPI_Waitall(5, requests, MPI_STATUSES_IGNORE)
    call expect(all(pack(grid%number, .true.) == [3, 4, 0, 0, 1, 2]), 'a component')
    call expect(all(grid(2, :)%name == ['one', 'two', 'six']) .and. all(grid(1, :)%name == '---'), 'an odd size')
    call expect(all(nint(row%mass) == numbered(4, 1)), 'a pointer to a component')
    call expect(all(words == ['aWXd', 'aYZd']), 'a substring')
    call expect(all(row%number == [10, 12, 0, 0]), 'a component in a collective')
  end subroutine

  subroutine datatypes_that_span_gaps()
    integer, asynchronous :: values(12)
    type(MPI_Datatype) :: every_other
    type(MPI_Request) :: request
    logical :: is_complete
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, every_other)
    call MPI_Type_commit(every_other)
    values = 0
    call MPI_Irecv(values(1:12:2), 1, every_other, 0, 0, MPI_COMM_SELF, request)
    call MPI_Send([1, 2, 3], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    is_complete = .false.
    do while (.not. is_complete)
      call MPI_Request_get_status(request, is_complete, MPI_STATUS_IGNORE)
    end do
    call expect(all(values(1:9:4) == [1, 2, 3]) .and. sum(values) == 6, 'a datatype applies to the section')
    values = 7
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(values == 7) .and. request == MPI_REQUEST_NULL, 'a result is stored once')

    call MPI_Irecv(values(1:12:2), 1, every_other, 0, 0, MPI_COMM_SELF, request)
    values(3:11:4) = 9
    call MPI_Send([1, 2, 3], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(values(1:12:2) == [1, 9, 2, 9, 3, 9]), 'what the datatype leaves out may change meanwhile')
    values = 7

    call MPI_Irecv(values(1:12:2), 1, every_other, 0, 0, MPI_COMM_SELF, request)
    call MPI_Cancel(request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Isend(values(1:12:2), 1, every_other, 0, 0, MPI_COMM_SELF, request)
    call MPI_Request_free(request)
    values(2::2) = 0
    call MPI_Recv(values(2:6:2), 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call expect(all(values(2::2) == [7, 7, 7, 0, 0, 0]), 'cancelled and freed requests')
  end subroutine

  subroutine collectives()
    integer, asynchronous :: table(3, 4)
    type(MPI_Request) :: request
    integer :: round
    table = rank + 1
    call MPI_Allgather(table(1, 1:2), 2, MPI_INTEGER, table(2, :), 2, MPI_INTEGER, MPI_COMM_WORLD)
    call expect(all(table(2, :) == [1, 1, 2, 2]) .and. all(table(3, :) == rank + 1), 'a blocking collective')
    call MPI_Iallreduce(MPI_IN_PLACE, table(3, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
    call c_wait(request%MPI_VAL)
    call expect(all(table(3, :) == 3) .and. request == MPI_REQUEST_NULL, 'a request that C completes')
    call MPI_Allreduce_init(table(1, :), table(3, 4:1:-1), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &
                            request)
    do round = 1, 3
      table(1, :) = numbered(4, round)
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call expect(all(table(3, 4:1:-1) == 2 * numbered(4, round)), 'each start of a persistent collective')
    end do
    call MPI_Request_free(request)
  end subroutine

  subroutine other_elements(assumed)
    integer :: assumed(2, *)
    type :: particle
      real(8) :: mass
      integer :: kind
    end type
    type(particle) :: particles(4)
    character(len=3) :: words(4)
    particles = particle(1d0, rank)
    call MPI_Bcast(particles(2:4:2), 2 * storage_size(particles) / 8, MPI_BYTE, 1, MPI_COMM_WORLD)
    call MPI_Bcast(particles(1:2)%kind, 1, MPI_INTEGER, 1, MPI_COMM_WORLD)
    call expect(all(particles%kind == [1, 1, rank, 1]), 'derived types and their components')
    words = ['abc', 'def', '...', '...']
    call MPI_Sendrecv(words(2:1:-1), 5, MPI_CHARACTER, 0, 0, words(4:3:-1), 6, MPI_CHARACTER, 0, 0, MPI_COMM_SELF, &
                      MPI_STATUS_IGNORE)
    call expect(words(4) == 'def' .and. words(3) == 'ab.', 'strings')
    assumed(:, 1:2) = rank
    call MPI_Bcast(assumed, 4, MPI_INTEGER, 1, MPI_COMM_WORLD)
    call expect(all(assumed(:, 1:2) == 1), 'an array of assumed size')
  end subroutine

  subroutine refusals()
    character(len=MPI_MAX_ERROR_STRING) :: message
    type(MPI_Comm) :: comm
    integer :: values(1000), ierror, length
    call MPI_Comm_dup(MPI_COMM_SELF, comm)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN)
    call MPI_Recv(values(1:10:2), 6, MPI_INTEGER, 0, 0, comm, MPI_STATUS_IGNORE, ierror)
    call MPI_Error_string(ierror, message, length)
    call expect(ierror == MPI_ERR_COUNT .and. index(message, 'MPI_Recv: the count') > 0, 'a section that is too short')
    call MPI_Comm_attach_buffer(comm, values(::2), 2000, ierror)
    call expect(ierror == MPI_ERR_BUFFER, 'memory with gaps')
  end subroutine
end module

program sections
  use cases
  implicit none
  integer :: space(4)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call expect(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING, 'the constants')
  call any_section()
  call components_and_substrings()
  call datatypes_that_span_gaps()
  call collectives()
  call other_elements(space)
  call refusals()
  call MPI_Finalize()
  print *, 'done'
end program
