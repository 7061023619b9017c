! Moist convection on two halves of a region.
program monsoon
  use mpi
  implicit none
  integer :: rank, ierr, step
  real(8) :: v = 1, total
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  do step = 1, 90
    call convect(2000000, v)
    call MPI_Allreduce(v, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
  end do
  call MPI_Finalize(ierr)
end program

subroutine convect(n, x)
  integer :: n, i
  real(8) :: x
  do i = 1, n
    x = sqrt(x + i)
  end do
end subroutine
