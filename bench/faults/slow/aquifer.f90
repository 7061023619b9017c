! Groundwater flow, with wells in one block.
program aquifer
  use mpi
  implicit none
  integer :: rank, ierr, step
  real(8) :: v = 1, total
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  do step = 1, 80
    call darcy(1000000, v)
    if (rank == 2) call pump_wells(2500000, v)
    call MPI_Allreduce(v, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
  end do
  call MPI_Finalize(ierr)
end program

subroutine darcy(n, x)
  integer :: n, i
  real(8) :: x
  do i = 1, n
    x = sqrt(x + i)
  end do
end subroutine

subroutine pump_wells(n, x)
  integer :: n, i
  real(8) :: x
  do i = 1, n
    x = sqrt(x + i)
  end do
end subroutine
