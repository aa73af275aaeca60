/* One event stands for two completions, and the program polls only one before it sleeps again. */
/* HANGS */ /* ONLY generic */ /* A ConnectX gives an event for what is left when it is armed. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	post_recv(&b, 1, piece(&b, 0, 8));
	post_recv(&b, 2, piece(&b, 8, 8));
	ibv_req_notify_cq(b.cq, 0);
	perform(&a, request(&a, IBV_WR_SEND, &sge));
	perform(&a, request(&a, IBV_WR_SEND, &sge));
	for (int left = 2; left > 0;) {
		ibv_get_cq_event(b.channel, &cq, &context); /* FINDING completion-missed */
		ibv_ack_cq_events(cq, 1);
		ibv_req_notify_cq(b.cq, 0);
		struct ibv_wc wc[2];
		left -= ibv_poll_cq(b.cq, MENDED ? 2 : 1, wc);
	}
	close_pair(&a, &b);
}
