// Each rank sends 1 MiB to the next, and checks what it gets from the one before.
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 1 << 18 };
static int out[COUNT], in[COUNT];

int main(int argc, char **argv)
{
	int rank, size, length, wrong = 0;
	char host[MPI_MAX_PROCESSOR_NAME];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Get_processor_name(host, &length);

	int next = (rank + 1) % size, previous = (rank + size - 1) % size;
	for (int i = 0; i < COUNT; i++)
		out[i] = rank + i;
	MPI_Sendrecv(out, COUNT, MPI_INT, next, 0, in, COUNT, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < COUNT; i++)
		wrong += in[i] != previous + i;
	printf("rank %d on %s got 1 MiB from rank %d, with %d wrong values\n", rank, host, previous, wrong);

	MPI_Finalize();
	return wrong != 0;
}
