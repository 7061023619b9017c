! The density turns negative on the rank with the strongest sink, which aborts the job.
program density
  use mpi
  implicit none
  integer :: rank, step, status
  real :: rho = 1, total

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  do step = 1, 6
    rho = rho - 0.1*rank
    if (rho < 0) then
      print *, 'negative density at step', step
      flush (6)
      call MPI_Abort(MPI_COMM_WORLD, 9, status)  ! @abort
    end if
    call MPI_Allreduce(rho, total, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, status)
  end do
  call MPI_Finalize(status)
end program
