! SWLU's interface for Fortran. Compile this file with the program. The subroutines can also be
! called without it; the variables cannot be reached without it.
module swlu
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t
  implicit none
  private :: c_int, c_int64_t

  integer(c_int), bind(c, name="swlu_prof_index") :: swlu_prof_index
  integer(c_int), bind(c, name="swlu_prof_set_mpi") :: swlu_prof_set_mpi
  integer(c_int), bind(c, name="swlu_prof_fortran_comm") :: swlu_prof_comm
  integer(c_int), bind(c, name="swlu_prof_print_every") :: swlu_prof_print_every

  interface
    subroutine swlu_prof_init()
    end subroutine
    subroutine swlu_prof_start()
    end subroutine
    subroutine swlu_prof_stop()
    end subroutine
    subroutine swlu_prof_print()
    end subroutine
    subroutine swlu_build_symtable()
    end subroutine
    subroutine swlu_debug_init()
    end subroutine
    subroutine swlu_backtrace(func_ptr, depth, ret)
      import :: c_int, c_int64_t
      integer(c_int64_t), intent(out) :: func_ptr(*)
      integer(c_int), intent(in) :: depth
      integer(c_int), intent(out) :: ret
    end subroutine
  end interface
end module swlu
