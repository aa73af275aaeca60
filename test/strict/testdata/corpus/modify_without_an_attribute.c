/* The step to INIT lacks the access flags. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC, .send_cq = e.cq, .recv_cq = e.cq, .cap = {4, 4, 1, 1}};
	CHECK(e.qp = ibv_create_qp(e.pd, &init)); /* RELATED invalid-argument */
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1};
	int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | (MENDED ? IBV_QP_ACCESS_FLAGS : 0);
	ibv_modify_qp(e.qp, &attr, mask); /* FINDING invalid-argument */
	close_end(&e);
}
