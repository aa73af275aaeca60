/* The number of outstanding reads is a constant that suits another adapter. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	create_qp(&e);
	struct ibv_device_attr device;
	EQUAL(ibv_query_device(e.ctx, &device), 0);
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_1024, .dest_qp_num = e.qp->qp_num,
				   .max_dest_rd_atomic = MENDED ? device.max_qp_rd_atom : 64, .ah_attr = {.dlid = lid_of(&e, 1), .port_num = 1}};
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	ibv_modify_qp(e.qp, &attr, mask); /* FINDING over-limit */
	close_end(&e);
}
