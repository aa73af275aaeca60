/* A batch of the extended interface has more requests than the queue. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_qp_ex *qp = pair_extended(&a, &b, (struct ibv_qp_cap){6, 1, 1, 1, 0});
	int n = MENDED ? 6 : 7;
	ibv_wr_start(qp);
	for (int i = 0; i < n; i++) {
		qp->wr_flags = i == n - 1 ? IBV_SEND_SIGNALED : 0;
		ibv_wr_rdma_write(qp, a.peer.rkey, a.peer.buf);
		ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.buf, 8);
	}
	EQUAL(ibv_wr_complete(qp), 0); /* FINDING send-queue-overflow */
	completion(&a);
	close_pair(&a, &b);
}
