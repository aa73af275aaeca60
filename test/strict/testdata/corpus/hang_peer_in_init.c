/* Only one end is connected. The other stays in INIT, and so can send nothing. */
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
	connect_end(&b, address_of(&a));
	post_recv(&b, 1, piece(&b, 0, 8));
	ibv_req_notify_cq(b.cq, 0);
	if (MENDED) {
		connect_end(&a, address_of(&b));
		perform(&a, request(&a, IBV_WR_SEND, &sge));
	}
	ibv_get_cq_event(b.channel, &cq, &context); /* FINDING peer-not-ready */
	ibv_ack_cq_events(cq, 1);
	completion(&b);
	close_pair(&a, &b);
}
