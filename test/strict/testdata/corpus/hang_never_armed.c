/* The program sleeps on the channel, but has not asked for an event. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	if (MENDED)
		ibv_req_notify_cq(a.cq, 0);
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
	ibv_get_cq_event(a.channel, &cq, &context); /* FINDING cq-not-armed */
	ibv_ack_cq_events(cq, 1);
	completion(&a);
	close_pair(&a, &b);
}
