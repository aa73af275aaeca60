/* Each end waits for the other to speak first. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	post_recv(&a, 1, piece(&a, 8, 8));
	post_recv(&b, 1, piece(&b, 0, 8));
	ibv_req_notify_cq(b.cq, 0);
	if (MENDED)
		perform(&a, request(&a, IBV_WR_SEND, &sge));
	ibv_get_cq_event(b.channel, &cq, &context); /* FINDING deadlock */
	ibv_ack_cq_events(cq, 1);
	completion(&b);
	close_pair(&a, &b);
}
