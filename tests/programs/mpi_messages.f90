! Rank 1 sends rank 0 three messages of four integers, the first a second late.
program messages
  use mpi
  implicit none
  integer :: rank, error, i, request, numbers(4) = 0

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
  call MPI_Finalize(error)
end program
