! Reads its settings, and fails in the way that its argument names.
program restart
  use mpi
  implicit none
  character(16) :: way, text
  integer :: rank, ierr
  real(8) :: dt
  real(8), allocatable :: u(:)
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call get_command_argument(1, way)
  print '(a)', 'reading'; flush (6)
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  text = merge('0.1x', '0.10', way == 'number' .and. rank == 2)
  read (text, *) dt ! @number
  allocate (u(10))
  if (way == 'twice' .and. rank == 1) allocate (u(20)) ! @twice
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
