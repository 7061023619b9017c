! OpenMP threads average bins, of which the last is empty.
program bins
  implicit none
  real :: counts(64), sums(64), means(64)
  integer :: i

  counts = [(64 - i + command_argument_count(), i=1, 64)]
  sums = 10*counts
  !$omp parallel do num_threads(4)
  do i = 1, size(counts)
    means(i) = sums(i)/counts(i)  ! @divide
  end do
  print *, sum(means)
end program
