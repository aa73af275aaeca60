/* Reads a completion event, and destroys its CQ without acknowledging it. */
#include "rig.h"

int main(void)
{
	struct end e = {0};
	struct ibv_cq *cq;
	void *context;
	open_end(&e, 0);
	create_qp(&e);
	move_to(&e, IBV_QPS_ERR);
	EQUAL(ibv_req_notify_cq(e.cq, 0), 0);
	post_recv(&e, 0, piece(&e, 0, 1));
	CHECK(!ibv_get_cq_event(e.channel, &cq, &context));
	EQUAL(ibv_destroy_qp(e.qp), 0);
	return ibv_destroy_cq(e.cq);
}
