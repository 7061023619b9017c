module grid
contains
  subroutine relax(cells, n)
    real, pointer :: cells(:)
    cells(n) = 1.0 ! @relax
  end subroutine
end module

program solver
  use grid
  real, pointer :: cells(:) => null()
  call relax(cells, command_argument_count() + 1)
  print *, cells(1)
end program
