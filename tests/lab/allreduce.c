/* Each rank prints its place and the sum of all ranks, which it can only know if they are one MPI job. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, sum;
    const char *ours = getenv("RANK");

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d, RANK=%s, sum %d\n", rank, size, ours ? ours : "unset", sum);
    return MPI_Finalize();
}
