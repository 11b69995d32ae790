! Checks the clocks of Fortran and OpenMP across a restart.
program restored_time
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi
  use omp_lib
  implicit none
  interface
    integer(c_int) function save_job(restarted) bind(c, name="MPIX_Checkpoint")
      import :: c_int
      integer(c_int), intent(out) :: restarted
    end function
    subroutine end_at_once(status) bind(c, name="_exit")
      import :: c_int
      integer(c_int), value :: status
    end subroutine
  end interface
  real(real64) :: before(3), passed(3)
  integer(c_int) :: restarted
  integer :: error

  call MPI_Init(error)
  before = 0
  do while (before(1) < 0.1)
    before = clocks()
  end do
  error = save_job(restarted)
  if (restarted == 0) call end_at_once(9)
  passed = clocks() - before
  if (any(passed < 0 .or. passed > 3600)) then
    print *, passed
  else
    print '(a)', 'done'
  end if
  call MPI_Finalize(error)

contains

  function clocks()
    real(real64) :: clocks(3)
    integer(int64) :: count, rate
    call cpu_time(clocks(1))
    call system_clock(count, rate)
    clocks(2) = real(count, real64) / rate
    clocks(3) = omp_get_wtime()
  end function
end program
