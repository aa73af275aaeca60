/* The program takes a plain write to give the target a completion. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	ibv_req_notify_cq(b.cq, 0);
	if (MENDED)
		post_recv(&b, 1, piece(&b, 0, 0));
	perform(&a, request(&a, MENDED ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE, &sge));
	ibv_get_cq_event(b.channel, &cq, &context); /* FINDING nothing-posted */
	ibv_ack_cq_events(cq, 1);
	completion(&b);
	close_pair(&a, &b);
}
