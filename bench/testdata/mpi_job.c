/* A short job in which every rank talks to every other: all-reduces, all-to-alls and a ring.
 * It checks what it receives. Rank 0 prints the seconds from the first barrier on. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 20, SUMS = 10, BLOCK = 256, LONG = 32 << 10 }; /* BLOCK and LONG count ints */

static void expect(int got, int want)
{
	if (got != want) {
		fprintf(stderr, "got %d, want %d\n", got, want);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
}

int main(int argc, char **argv)
{
	int rank, ranks, sum;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	int count = LONG + ranks * BLOCK, next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
	int *out = calloc(count, sizeof(int)), *in = calloc(count, sizeof(int));
	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime();
	for (int step = 0; step < STEPS; step++) {
		for (int i = 0; i < SUMS; i++) {
			MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
			expect(sum, ranks * (ranks - 1) / 2);
		}
		for (int i = 0; i < count; i++)
			out[i] = rank + step;
		MPI_Alltoall(out, BLOCK, MPI_INT, in, BLOCK, MPI_INT, MPI_COMM_WORLD);
		for (int i = 0; i < ranks * BLOCK; i++)
			expect(in[i], i / BLOCK + step);
		MPI_Sendrecv(out, LONG, MPI_INT, next, 0, in, LONG, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		for (int i = 0; i < LONG; i++)
			expect(in[i], previous + step);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		printf("result %f\n", MPI_Wtime() - start);
	return MPI_Finalize();
}
