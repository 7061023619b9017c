! Pretends to exchange radiation fluxes between neighbours, with the mpi module.
program radiation
  use mpi
  implicit none
  integer :: me, n, ierr, t, up, down, req(2)
  real :: fin(50), fout(50), s, g
  call MPI_Init(ierr); call MPI_Comm_rank(MPI_COMM_WORLD, me, ierr); call MPI_Comm_size(MPI_COMM_WORLD, n, ierr)
  fout = 1; s = 1
  do t = 0, 4
    print '(a,i0)', 'step ', t; flush(6)
    up = mod(me+1, n); down = mod(me+n-1, n)
    if (t == 2 .and. me == n-1) up = 1 ! @mark
    call MPI_Irecv(fin, 50, MPI_REAL, down, 9, MPI_COMM_WORLD, req(1), ierr)
    call MPI_Isend(fout, 50, MPI_REAL, up, 9, MPI_COMM_WORLD, req(2), ierr) ! @mark
    call MPI_Waitall(2, req, MPI_STATUSES_IGNORE, ierr)
    call MPI_Allreduce(s, g, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, ierr)
  end do
  call MPI_Finalize(ierr)
end program
