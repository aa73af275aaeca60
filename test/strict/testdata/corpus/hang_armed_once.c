/* The CQ is armed before the loop, which gives only one event. */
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
	for (int i = 0; i < 2; i++) {
		post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
		ibv_get_cq_event(a.channel, &cq, &context); /* FINDING cq-not-armed */
		ibv_ack_cq_events(cq, 1);
		completion(&a);
		if (MENDED)
			ibv_req_notify_cq(a.cq, 0);
	}
	close_pair(&a, &b);
}
