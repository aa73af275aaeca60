/* The event of a drained send queue is read and never acknowledged, so the QP cannot be destroyed. */
/* HANGS */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_async_event event;
	pair(&a, &b);
	struct ibv_qp_attr drain = {.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1};
	EQUAL(ibv_modify_qp(a.qp, &drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
	EQUAL(ibv_get_async_event(a.ctx, &event), 0);
	if (MENDED)
		ibv_ack_async_event(&event);
	ibv_destroy_qp(a.qp); /* FINDING events-unacknowledged */
	a.qp = NULL;
	close_pair(&a, &b);
}
