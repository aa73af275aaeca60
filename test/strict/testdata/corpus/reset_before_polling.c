/* A QP is reset for its next connection while a message of the last waits in the CQ. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_wc wc;
	pair(&a, &b);
	post_recv(&b, 1, piece(&b, 0, 64));
	struct ibv_sge sge = piece(&a, 0, 64);
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
	if (MENDED)
		completion(&b);
	move_to(&b, IBV_QPS_RESET); /* FINDING stale-completions */
	ibv_poll_cq(b.cq, 1, &wc);
	close_pair(&a, &b);
}
