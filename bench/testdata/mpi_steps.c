/* usage: mpi_steps STEPS BYTES MICROSECONDS [SLOWDOWN]
 *
 * In each step a rank computes, exchanges BYTES with the rank half way round, passes a quarter
 * of that to the next rank, and joins a small all-reduce. Ranks compute for 80 to 100 % of MICROSECONDS.
 *
 * A paced fabric slows down the network and not the processors. So with SLOWDOWN, a rank sleeps for that
 * many times its compute, which also spares it a core. It prints the seconds of all steps, divided by SLOWDOWN. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double used_microseconds(void)
{
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

static void compute(double microseconds)
{
	static volatile unsigned long x;
	for (double end = used_microseconds() + microseconds; used_microseconds() < end;)
		for (int i = 0; i < 20000; i++)
			x = x * 6364136223846793005UL + 1;
}

int main(int argc, char **argv)
{
	int rank, ranks;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	int steps = atoi(argv[1]), bytes = atoi(argv[2]), slowdown = argc > 4 ? atoi(argv[4]) : 0;
	int far = (rank + ranks / 2) % ranks, next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
	char *out = calloc(1, bytes), *in = calloc(1, bytes);
	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime(), sum = rank;
	for (int step = 0; step < steps; step++) {
		double microseconds = atof(argv[3]) * (1 - 0.2 * ((rank + step) % ranks) / ranks);
		if (slowdown)
			usleep(microseconds * slowdown);
		else
			compute(microseconds);
		MPI_Sendrecv(out, bytes, MPI_CHAR, far, 0, in, bytes, MPI_CHAR, far, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Sendrecv(out, bytes / 4, MPI_CHAR, next, 1, in, bytes / 4, MPI_CHAR, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("result %f\n", (MPI_Wtime() - start) / (slowdown ? slowdown : 1));
	return MPI_Finalize();
}
