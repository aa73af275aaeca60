/* The send is repeated for ever, because rnr_retry is 7 and the peer posts no receive. */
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
		post_recv(&b, 1, piece(&b, 0, 8));
	ibv_req_notify_cq(a.cq, 0);
	post(&a, request(&a, IBV_WR_SEND, &sge));
	ibv_get_cq_event(a.channel, &cq, &context); /* FINDING peer-has-no-receive */
	ibv_ack_cq_events(cq, 1);
	completion(&a);
	close_pair(&a, &b);
}
