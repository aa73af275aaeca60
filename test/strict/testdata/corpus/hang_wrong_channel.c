/* The program sleeps on the channel of the end that gets no completion. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	struct end *awaited = MENDED ? &a : &b;
	ibv_req_notify_cq(awaited->cq, 0);
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
	ibv_get_cq_event(awaited->channel, &cq, &context); /* FINDING wrong-cq */
	ibv_ack_cq_events(cq, 1);
	completion(&a);
	close_pair(&a, &b);
}
