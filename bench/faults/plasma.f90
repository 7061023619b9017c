! Pretends to broadcast plasma field tables from their owner, with mpi_f08.
program plasma
  use mpi_f08
  implicit none
  integer :: me, t, owner
  real(8) :: table(100000)
  call MPI_Init(); call MPI_Comm_rank(MPI_COMM_WORLD, me)
  table = 0
  do t = 0, 3
    print '(a,i0)', 'step ', t; flush(6)
    owner = 0
    if (t == 2 .and. me == 1) owner = me ! @mark
    call MPI_Bcast(table, 100000, MPI_DOUBLE_PRECISION, owner, MPI_COMM_WORLD) ! @mark
    call MPI_Barrier(MPI_COMM_WORLD)
  end do
  call MPI_Finalize()
end program
