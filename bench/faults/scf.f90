! Pretends to iterate a self-consistent field to convergence, with mpi_f08.
program scf
  use mpi_f08
  implicit none
  integer :: me, it
  real(8) :: err, total, energy
  call MPI_Init(); call MPI_Comm_rank(MPI_COMM_WORLD, me)
  do it = 0, 9
    print '(a,i0)', 'step ', it; flush(6)
    err = merge(0.01d0, 1d0, me == 2) / 10d0**it
    call MPI_Allreduce(err, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    if (err < 2d-5) exit ! @mark
  end do
  energy = -1
  call MPI_Bcast(energy, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD) ! @mark
  call MPI_Barrier(MPI_COMM_WORLD) ! @mark
  call MPI_Finalize()
end program
