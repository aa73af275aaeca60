/* A connection is closed, and its flushed requests are collected only after the QP is gone. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_wc wc;
	pair(&a, &b);
	post_recv(&b, 1, piece(&b, 0, 64));
	move_to(&b, IBV_QPS_ERR);
	if (MENDED)
		completion(&b);
	EQUAL(ibv_destroy_qp(b.qp), 0); /* FINDING stale-completions */
	b.qp = NULL;
	ibv_poll_cq(b.cq, 1, &wc); /* RELATED stale-completions */
	close_pair(&a, &b);
}
