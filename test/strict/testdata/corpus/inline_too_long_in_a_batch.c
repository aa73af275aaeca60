/* The extended interface is given more inline bytes than the QP was made for. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_qp_ex *qp = pair_extended(&a, &b, (struct ibv_qp_cap){8, 1, 1, 1, MENDED ? 300 : 16});
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, a.peer.rkey, a.peer.buf);
	ibv_wr_set_inline_data(qp, a.buf, 300);
	if (!ibv_wr_complete(qp)) /* FINDING request-too-large */
		completion(&a);
	close_pair(&a, &b);
}
