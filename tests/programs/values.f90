! Fails in the way that its argument names.
module fields
  implicit none
  real(8), allocatable :: rho(:, :), unused(:)
  type :: particle
    integer :: id = 3
    real :: speed(2) = [1.5, 2.5]
  end type
contains
  subroutine deposit(way, cell, section, one)
    character(*), intent(in) :: way
    integer, intent(in) :: cell
    integer, intent(in) :: section(:)
    type(particle), intent(in) :: one
    logical :: is_last
    integer :: sweep
    common /progress/ sweep
    sweep = 4
    is_last = way /= ''
    if (way == 'stop') stop 3 ! @stop
    if (way == 'error') error stop 'mesh is tangled' ! @error
    if (way == 'open') open (10, file='missing.dat', status='old') ! @open
    if (way == 'allocate') allocate (unused(int(cell, 8) * 100000)) ! @allocate
    if (way == 'divide') rho(0, 1) = one%speed(1) / (rho(0, 1) - 2) ! @divide
    if (is_last) rho(cell, 1) = section(2) + one%id ! @index
  end subroutine

  subroutine smooth(n)
    integer, intent(in) :: n
    real(8) :: work(n)
    call random_number(work) ! @smooth
    rho(0, 1) = sum(work)
  end subroutine
end module

program values
  use fields
  use omp_lib
  implicit none
  character(16) :: way
  integer :: numbers(6) = [1, 2, 3, 4, 5, 6]
  call get_command_argument(1, way)
  allocate (rho(0:1, 2), source=2d0)
  !$omp parallel num_threads(2)
  if (way == 'stack' .and. omp_get_thread_num() == 1) call smooth(1000000)
  !$omp end parallel
  call deposit(trim(way), 800000000 + command_argument_count() - 1, numbers(2:6:2), particle())
end program
