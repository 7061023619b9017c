! Every rank finds that the grid cannot be divided among them, and stops.
program grid
  use mpi
  implicit none
  integer, parameter :: columns = 128
  integer :: ranks, status

  call MPI_Init(status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  if (mod(columns, ranks) /= 0) error stop 'columns must be a multiple of ranks'  ! @stop
  call MPI_Finalize(status)
end program
