! Healthy: values underflow and overflow, so that STOP warns of floating-point exceptions.
program decay
  use mpi
  implicit none
  integer :: step, status
  real, volatile :: amount = 1, lifetime

  call MPI_Init(status)
  do step = 1, 60
    amount = amount/10
    lifetime = 1/amount
  end do
  print *, 'lifetime', lifetime
  call MPI_Finalize(status)
  stop 'finished'
end program
