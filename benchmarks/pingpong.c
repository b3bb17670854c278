#include <mpi.h>

/* The seconds that 8 bytes take one way. */
double pingpong(int repeats)
{
    int rank;
    double value = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double start_s = MPI_Wtime();
    for (int repeat = 0; repeat < repeats; repeat++) {
        if (rank == 0)
            MPI_Send(&value, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 8, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(&value, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    return (MPI_Wtime() - start_s) / (2 * repeats);
}
