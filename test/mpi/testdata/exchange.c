/* Pairs of ranks exchange runs of messages, and compare every byte. The runs' sizes and lengths vary, so that doorbells come
 * alone, in bursts and with long messages, and softib keeps changing between trapping and polling them. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 40, MOST_WORDS = 1 << 18 };

static unsigned out[MOST_WORDS], in[MOST_WORDS];
static int rank;

static void exchange(int words, int at_once)
{
	static unsigned number;
	int peer = rank ^ 1;
	number++;
	for (int i = 0; i < words; i++)
		out[i] = number * 1000003 + i * 2 + rank;
	if (at_once) {
		MPI_Sendrecv(out, words, MPI_UNSIGNED, peer, 0, in, words, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	} else {
		if (rank < peer)
			MPI_Send(out, words, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD);
		MPI_Recv(in, words, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (rank > peer)
			MPI_Send(out, words, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD);
	}
	for (int i = 0; i < words; i++)
		if (in[i] != number * 1000003 + i * 2 + peer) {
			fprintf(stderr, "rank %d: word %d of %d in message %u is wrong\n", rank, i, words, number);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
}

int main(int argc, char **argv)
{
	static const int sizes[] = {2, 8 << 10, 32 << 10, MOST_WORDS};
	unsigned seed = 1;
	int size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int run = 0; run < RUNS && (rank ^ 1) < size; run++) {
		int words = sizes[rand_r(&seed) % 4], at_once = rand_r(&seed) % 2;
		for (int left = 20 + rand_r(&seed) % 80; left > 0; left--)
			exchange(words - rand_r(&seed) % (words / 2), at_once);
	}
	if (rank == 0)
		puts("exchanges ok");
	return MPI_Finalize();
}
