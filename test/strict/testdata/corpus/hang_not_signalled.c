/* The request that the program waits for lacks IBV_SEND_SIGNALED. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	ibv_req_notify_cq(a.cq, 0);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge);
	wr.send_flags = MENDED ? IBV_SEND_SIGNALED : 0;
	post(&a, wr);
	ibv_get_cq_event(a.channel, &cq, &context); /* FINDING nothing-signalled */
	ibv_ack_cq_events(cq, 1);
	completion(&a);
	close_pair(&a, &b);
}
