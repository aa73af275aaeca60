/* The receiver sees the data in its buffer and posts again, but the slot is free only after the poll. */
#include "corpus.h"

int main(void)
{
	struct end a = {.depth = 3}, b = a;
	pair(&a, &b);
	for (int i = 0; i < b.depth; i++)
		post_recv(&b, i, piece(&b, 256 * i, 256));
	struct ibv_sge sge = piece(&a, 0, 256);
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
	if (MENDED)
		completion(&b);
	post_recv(&b, 3, piece(&b, 1024, 256)); /* FINDING receive-queue-overflow */
	close_pair(&a, &b);
}
