module shop
  integer, volatile :: sink
  private :: inner, middle
contains
  subroutine inner(n)
    sink = n ! in inner
  end subroutine
  subroutine middle(n)
    call inner(n * 3) ! calls inner
  end subroutine
  subroutine outer(n)
    call middle(n + 1) ! calls middle
  end subroutine
end module

program main
  use shop
  call outer(command_argument_count())
end program
