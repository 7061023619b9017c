! One rank converges by its own residual, and goes on to the barrier while the others iterate.
program residual
  use mpi
  implicit none
  integer :: rank, iteration, status
  real :: own, worst

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  own = merge(0.01, 1.0, rank == 1)
  do iteration = 1, 50
    own = own/2
    call MPI_Allreduce(own, worst, 1, MPI_REAL, MPI_MAX, MPI_COMM_WORLD, status)
    print *, 'iteration', iteration, worst
    flush (6)
    if (own < 1e-3) exit  ! @left
  end do
  call MPI_Barrier(MPI_COMM_WORLD, status)  ! @left
  call MPI_Finalize(status)
end program
