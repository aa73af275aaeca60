/* Prints the mean time, in microseconds, of one pattern at each size in bytes that follows it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 16 << 20, WINDOW = 32 };
static const double SECONDS = 0.3;
static char out[ROOM], in[ROOM];
static int rank;

/* Each even rank and the next. The time is for there and back. */
static void ping_pong(int size)
{
	if (rank % 2 == 0)
		MPI_Send(out, size, MPI_CHAR, rank + 1, 0, MPI_COMM_WORLD);
	MPI_Recv(out, size, MPI_CHAR, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank % 2)
		MPI_Send(out, size, MPI_CHAR, rank - 1, 0, MPI_COMM_WORLD);
}

/* Each even rank sends the next a window of messages at once. */
static void stream(int size)
{
	MPI_Request requests[WINDOW];
	for (int i = 0; i < WINDOW; i++) {
		size_t at = (size_t)i % (ROOM / size) * size;
		if (rank % 2)
			MPI_Irecv(in + at, size, MPI_CHAR, rank - 1, 0, MPI_COMM_WORLD, requests + i);
		else
			MPI_Isend(out + at, size, MPI_CHAR, rank + 1, 0, MPI_COMM_WORLD, requests + i);
	}
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
	ping_pong(0);
}

static void all_reduce(int size) { MPI_Allreduce(out, in, size / sizeof(int), MPI_INT, MPI_SUM, MPI_COMM_WORLD); }

static void all_to_all(int size) { MPI_Alltoall(out, size, MPI_CHAR, in, size, MPI_CHAR, MPI_COMM_WORLD); }

static double mean_time(void (*pattern)(int), int size)
{
	int done = 0;
	pattern(size);
	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime();
	for (int more = 1; more; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
		for (int until = done + done / 2 + 1; done < until; done++)
			pattern(size);
		more = MPI_Wtime() - start < SECONDS;
	}
	return (MPI_Wtime() - start) / done;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(int size);
	} patterns[] = {{"ping-pong", ping_pong}, {"stream", stream}, {"all-reduce", all_reduce}, {"all-to-all", all_to_all}};
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	memset(out, 1, ROOM);
	memset(in, 1, ROOM);
	if (rank == 0)
		printf("result");
	for (size_t p = 0; p < sizeof(patterns) / sizeof(*patterns); p++)
		for (int i = 2; i < argc && !strcmp(argv[1], patterns[p].name); i++) {
			double time = mean_time(patterns[p].run, atoi(argv[i]));
			if (rank == 0)
				printf(" %f", time * 1e6);
		}
	if (rank == 0)
		puts("");
	return MPI_Finalize();
}
