! Pretends to pass ocean boundary slabs round a periodic ring, with mpif.h.
program ocean
  implicit none
  include 'mpif.h'
  integer :: me, n, ierr, t, m, st(MPI_STATUS_SIZE)
  real(8) :: a(200000), b(200000)
  call MPI_Init(ierr); call MPI_Comm_rank(MPI_COMM_WORLD, me, ierr); call MPI_Comm_size(MPI_COMM_WORLD, n, ierr)
  a = me
  do t = 0, 3
    print '(a,i0)', 'step ', t; flush(6)
    m = merge(200000, 10, t == 2)
    call MPI_Send(a, m, MPI_DOUBLE_PRECISION, mod(me+1, n), 5, MPI_COMM_WORLD, ierr) ! @mark
    call MPI_Recv(b, m, MPI_DOUBLE_PRECISION, mod(me+n-1, n), 5, MPI_COMM_WORLD, st, ierr)
  end do
  call MPI_Finalize(ierr)
end program
