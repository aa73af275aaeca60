/* The send queue is sized for the writes, and the acknowledgements use it too. */
#include "corpus.h"

enum { WRITES = 5, ACKNOWLEDGEMENTS = 1 };

int main(void)
{
	struct end a = {.depth = WRITES + MENDED * ACKNOWLEDGEMENTS}, b = a;
	pair(&a, &b); /* RELATED send-queue-overflow */
	post_recv(&b, 0, piece(&b, 64, 8));
	struct ibv_sge sge = piece(&a, 0, 8);
	for (int i = 0; i < WRITES; i++)
		post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
	post(&a, request(&a, IBV_WR_SEND, &sge)); /* FINDING send-queue-overflow */
	for (int i = 0; i < WRITES + ACKNOWLEDGEMENTS; i++)
		completion(&a);
	completion(&b);
	close_pair(&a, &b);
}
