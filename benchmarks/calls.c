/* Appends to a file the nanoseconds of a call that MPI returns from at once. */
#include <mpi.h>
#include <stdio.h>

enum { REPEATS = 200000, CALLS = 4 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double out = 0, in, start_s = MPI_Wtime();
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    }
    double call_ns = 1e9 * (MPI_Wtime() - start_s) / (CALLS * REPEATS);
    FILE *file = fopen(argv[1], "a");
    fprintf(file, "%f\n", call_ns);
    fclose(file);
    MPI_Finalize();
}
