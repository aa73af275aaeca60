/* The receiver asks for solicited events, and the sender does not solicit one. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	post_recv(&b, 1, piece(&b, 0, 8));
	ibv_req_notify_cq(b.cq, 1);
	struct ibv_send_wr wr = request(&a, IBV_WR_SEND, &sge);
	wr.send_flags |= MENDED ? IBV_SEND_SOLICITED : 0;
	perform(&a, wr);
	ibv_get_cq_event(b.channel, &cq, &context); /* FINDING completion-missed */
	ibv_ack_cq_events(cq, 1);
	completion(&b);
	close_pair(&a, &b);
}
