/* After a reset, the sender goes on from its old PSN, and the receiver starts again from 0. */
#include "ends.h"

int main(void)
{
	struct end a = {0}, b = a;
	unconnected_pair(&a, &b);
	to_rtr(&a, IBV_MTU_1024, 0, 1);
	to_rtr(&b, IBV_MTU_1024, 0, 1);
	to_rts(&a, 0, 1);
	struct ibv_sge sge = piece(&a, 0, 64);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);

	move_to(&a, IBV_QPS_RESET);
	init_qp(&a);
	to_rtr(&a, IBV_MTU_1024, 0, 1);
	to_rts(&a, MENDED ? 0 : 1, 1); /* FINDING psn-mismatch */
	move_to(&b, IBV_QPS_RESET);
	init_qp(&b);
	to_rtr(&b, IBV_MTU_1024, 0, 1); /* RELATED psn-mismatch */
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), MENDED ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR);
	close_pair(&a, &b);
}
