/* Prints nanoseconds: "pingpong" for 8 bytes one way, or "calls" for a call that MPI returns from at once. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { REPEATS = 200000, SAMPLE = 200 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, is_pingpong = !strcmp(argv[1], "pingpong");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double value = 0, other = 0;
    for (int sample = 0; sample < (is_pingpong ? 100 : 1); sample++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start_s = MPI_Wtime();
        for (int repeat = 0; is_pingpong && repeat < SAMPLE; repeat++) {
            if (rank == 0)
                MPI_Send(&value, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(&value, 8, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1)
                MPI_Send(&value, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
        for (int repeat = 0; !is_pingpong && repeat < REPEATS; repeat++) {
            MPI_Request requests[2];
            MPI_Irecv(&other, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Isend(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        }
        if (rank == 0) {
            FILE *file = fopen(argv[2], "a");
            fprintf(file, "%f\n", 1e9 * (MPI_Wtime() - start_s) / (is_pingpong ? 2 * SAMPLE : 4 * REPEATS));
            fclose(file);
        }
    }
    MPI_Finalize();
}
