/* The receiver posts its receive in INIT, as it may, but never goes on to RTR. */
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
	post_recv(&b, 1, piece(&b, 0, 8));
	ibv_req_notify_cq(b.cq, 0);
	if (MENDED) {
		connect_end(&a, address_of(&b));
		connect_end(&b, address_of(&a));
		perform(&a, request(&a, IBV_WR_SEND, &sge));
	}
	ibv_get_cq_event(b.channel, &cq, &context); /* FINDING qp-not-ready */
	ibv_ack_cq_events(cq, 1);
	completion(&b);
	close_pair(&a, &b);
}
