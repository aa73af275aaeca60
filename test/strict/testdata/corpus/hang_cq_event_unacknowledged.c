/* An event is read and never acknowledged, so the CQ cannot be destroyed. */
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
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
	ibv_get_cq_event(a.channel, &cq, &context);
	if (MENDED)
		ibv_ack_cq_events(cq, 1);
	completion(&a);
	ibv_destroy_qp(a.qp);
	ibv_destroy_cq(a.cq); /* FINDING events-unacknowledged */
	a.qp = NULL, a.cq = NULL;
	close_pair(&a, &b);
}
