! Rank 1 sends rank 0 three messages of four integers, the first a second late. Then come many
! barriers from two lines. A macro chooses among the three bindings.
program messages
#if defined(MODULE)
  use mpi
#elif defined(MODULE_F08)
  use mpi_f08
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
#ifdef MODULE_F08
  type(MPI_Request) :: request
#else
  integer :: request
#endif
  integer :: rank, error, i, numbers(4) = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 1) call sleep(1)
  do i = 1, 3
    if (rank == 1) then
      call MPI_Send(numbers, 4, MPI_INTEGER, 0, i, MPI_COMM_WORLD, error)
    else
      call MPI_Irecv(numbers, 4, MPI_INTEGER, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, request, error)
      call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    end if
  end do
  do i = 1, 300
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (mod(i, 3) == 0) call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program
