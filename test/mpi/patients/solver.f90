! SPDX-License-Identifier: BSD-3-Clause
! Rank 0 waits through one of Open MPI's Fortran bindings, and the others through another.
subroutine wait_in_module()
    use mpi
    integer :: number, error

    call MPI_Recv(number, 1, MPI_INTEGER, 1, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! line: old
    print *, number
end subroutine

program solver
    use mpi_f08
    integer :: rank

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    if (rank == 0) call wait_in_module()
    call MPI_Barrier(MPI_COMM_WORLD) ! line: new
    call MPI_Finalize()
end program
