program with_swlu
#ifdef MODULE
  use swlu
#endif
  implicit none
  integer(8) :: addresses(8)
  integer(4) :: depth
  real :: now

  call swlu_debug_init
#ifdef MODULE
  swlu_prof_index = 3
#endif
  call swlu_prof_init
  call swlu_prof_start
  now = 0
  do while (now < 0.3)
    call cpu_time(now)
  end do
  call swlu_prof_stop
  call swlu_prof_print
  call swlu_backtrace(addresses, 2, depth)
  print *, depth
  if (command_argument_count() > 0) call abort
end program
