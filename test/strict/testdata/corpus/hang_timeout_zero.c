/* The first packet leaves before the peer is in RTR, and with a timeout of 0 it is never sent again. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	open_end(&a, 0);
	open_end(&b, 1);
	create_qp(&a);
	create_qp(&b);
	struct ibv_sge sge = piece(&a, 0, 8);
	a.timeout = MENDED ? 14 : 256; /* the field has 8 bits, so that is 0 */
	connect_end(&a, address_of(&b));
	ibv_req_notify_cq(a.cq, 0);
	if (MENDED)
		connect_end(&b, address_of(&a));
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
	ibv_get_cq_event(a.channel, &cq, &context); /* FINDING peer-not-ready */
	ibv_ack_cq_events(cq, 1);
	completion(&a);
	close_pair(&a, &b);
}
