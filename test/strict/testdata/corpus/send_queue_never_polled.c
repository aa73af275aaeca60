/* Every request is signalled, but the completions are polled only at the end. */
#include "corpus.h"

int main(void)
{
	struct end a = {.depth = 8}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge), *bad;
	int outstanding = 0;
	for (int i = 0; i < 12; i++) {
		if (MENDED && outstanding == a.depth)
			completion(&a), outstanding--;
		outstanding += !ibv_post_send(a.qp, &wr, &bad); /* FINDING send-queue-overflow */
		usleep(1000);
	}
	while (outstanding--)
		completion(&a);
	close_pair(&a, &b);
}
