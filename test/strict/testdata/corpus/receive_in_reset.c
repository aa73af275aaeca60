/* Receive requests are posted right after ibv_create_qp. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC, .send_cq = e.cq, .recv_cq = e.cq, .cap = {4, 4, 1, 1}};
	CHECK(e.qp = ibv_create_qp(e.pd, &init)); /* RELATED posted-too-early */
	if (MENDED)
		init_qp(&e);
	struct ibv_sge sge = piece(&e, 0, 64);
	struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1}, *bad;
	ibv_post_recv(e.qp, &wr, &bad); /* FINDING posted-too-early */
	close_end(&e);
}
