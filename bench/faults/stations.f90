! Reads measurements, one of which has a letter for a digit.
program stations
  implicit none
  character(8) :: records(3) = ['281.4   ', '279.9   ', '2O3.1   ']
  real :: kelvin
  integer :: i

  do i = 1, size(records)
    read (records(i), *) kelvin  ! @read
    print *, 'station', i, kelvin
  end do
end program
