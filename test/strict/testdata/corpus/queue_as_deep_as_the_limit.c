/* A QP is made as deep as max_qp_wr. On a ConnectX the provider refuses that before softib is asked. */
#include "corpus.h"

/* ONLY generic */
int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	struct ibv_device_attr device;
	EQUAL(ibv_query_device(e.ctx, &device), 0);
	struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC, .send_cq = e.cq, .recv_cq = e.cq, .cap = {MENDED ? 32 : device.max_qp_wr, 32, 1, 1}};
	e.qp = ibv_create_qp(e.pd, &init); /* FINDING over-limit */
	close_end(&e);
}
