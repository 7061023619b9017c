! Rank 2 takes itself for the root.
program wrong_root
#ifdef MODULE
  use MODULE
#else
  include 'mpif.h'
#endif
  integer :: rank, error
  integer, allocatable :: field(:)
  allocate (field(1000000))
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Bcast(field, size(field), MPI_INTEGER, merge(2, 0, rank == 2), MPI_COMM_WORLD, error) ! @root
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
