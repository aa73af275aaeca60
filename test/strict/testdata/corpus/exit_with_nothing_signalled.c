/* The program polls for a request that it has not signalled, and gives up. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_wc wc;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 64);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge);
	wr.send_flags = MENDED ? IBV_SEND_SIGNALED : 0;
	post(&a, wr); /* FINDING unfinished-requests */
	if (MENDED)
		completion(&a);
	else
		ibv_poll_cq(a.cq, 1, &wc);
}
