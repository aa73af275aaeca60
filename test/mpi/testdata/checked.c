/* Point-to-point, collective and one-sided MPI operations, with every result
 * compared. Rank 0 prints a line for each that held. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Small enough to go inline, and large enough for a rendezvous. */
static const int counts[] = {1, 1 << 16};
static int rank, size, *out, *in;

static int value(int from, int to, int i) { return from * 1000003 + to * 7919 + i + 1; }

static void fill(int *p, int n, int from, int to)
{
	for (int i = 0; i < n; i++)
		p[i] = value(from, to, i);
}

static void expect(int got, int want)
{
	if (got == want)
		return;
	fprintf(stderr, "rank %d: got %d, want %d\n", rank, got, want);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void compare(const int *p, int n, int from, int to)
{
	for (int i = 0; i < n; i++)
		expect(p[i], value(from, to, i));
}

static void ping_pong(int n)
{
	int peer = size - 1 - rank;
	if (peer == rank) /* a long send to itself would never return */
		return;
	fill(out, n, rank, peer);
	if (rank < peer)
		MPI_Send(out, n, MPI_INT, peer, 0, MPI_COMM_WORLD);
	MPI_Recv(in, n, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank > peer)
		MPI_Send(out, n, MPI_INT, peer, 0, MPI_COMM_WORLD);
	compare(in, n, peer, rank);
}

static void broadcast(int n)
{
	fill(in, n, rank, 0);
	MPI_Bcast(in, n, MPI_INT, 1, MPI_COMM_WORLD);
	compare(in, n, 1, 0);
}

static void scatter(int n)
{
	for (int to = 0; to < size; to++)
		fill(out + to * n, n, rank, to);
	MPI_Scatter(out, n, MPI_INT, in, n, MPI_INT, 0, MPI_COMM_WORLD);
	compare(in, n, 0, rank);
}

static void gather(int n)
{
	fill(out, n, rank, 0);
	MPI_Gather(out, n, MPI_INT, in, n, MPI_INT, 0, MPI_COMM_WORLD);
	for (int from = 0; rank == 0 && from < size; from++)
		compare(in + from * n, n, from, 0);
}

static void all_reduce(int n)
{
	fill(out, n, rank, 0);
	MPI_Allreduce(out, in, n, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < n; i++) {
		int sum = 0;
		for (int from = 0; from < size; from++)
			sum += value(from, 0, i);
		expect(in[i], sum);
	}
}

static void all_to_all(int n)
{
	for (int to = 0; to < size; to++)
		fill(out + to * n, n, rank, to);
	MPI_Alltoall(out, n, MPI_INT, in, n, MPI_INT, MPI_COMM_WORLD);
	for (int from = 0; from < size; from++)
		compare(in + from * n, n, from, rank);
}

/* Each rank puts to the next, gets that back, and adds to a counter at rank 0. */
static void one_sided(int n)
{
	int next = (rank + 1) % size, *window, one = 1;
	MPI_Win win;
	MPI_Win_allocate((n + 1) * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window, &win);
	window[n] = 0;
	fill(out, n, rank, next);
	MPI_Win_fence(0, win);
	MPI_Put(out, n, MPI_INT, next, 0, n, MPI_INT, win);
	MPI_Accumulate(&one, 1, MPI_INT, 0, n, 1, MPI_INT, MPI_SUM, win);
	MPI_Win_fence(0, win);
	MPI_Get(in, n, MPI_INT, next, 0, n, MPI_INT, win);
	MPI_Win_fence(0, win);
	compare(window, n, (rank + size - 1) % size, rank);
	compare(in, n, rank, next);
	expect(window[n], rank ? 0 : size);
	MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(int n);
	} steps[] = {
		{"ping-pong", ping_pong},   {"broadcast", broadcast},   {"scatter", scatter},     {"gather", gather},
		{"all-reduce", all_reduce}, {"all-to-all", all_to_all}, {"one-sided", one_sided},
	};
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	char host[256];
	gethostname(host, sizeof host);
	printf("rank %d on %s\n", rank, host);
	size_t bytes = sizeof(int) * size * counts[1];
	out = malloc(bytes);
	in = malloc(bytes);
	for (size_t s = 0; s < sizeof(steps) / sizeof(*steps); s++) {
		if (argc > 1 && strcmp(argv[1], steps[s].name))
			continue;
		for (int c = 0; c < 2; c++) {
			memset(in, 0, bytes);
			steps[s].run(counts[c]);
		}
		if (rank == 0)
			printf("%s ok\n", steps[s].name);
	}
	return MPI_Finalize();
}
