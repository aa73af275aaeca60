/* No request is signalled, so no completion ever frees the send queue. */
#include "corpus.h"

int main(void)
{
	struct end a = {.depth = 8}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge), *bad;
	for (int i = 1; i <= 12; i++) {
		wr.send_flags = MENDED && i % 4 == 0 ? IBV_SEND_SIGNALED : 0;
		ibv_post_send(a.qp, &wr, &bad); /* FINDING send-queue-overflow */
		if (wr.send_flags)
			completion(&a);
	}
	close_pair(&a, &b);
}
