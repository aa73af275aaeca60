/* Sends two pieces by ibv_wr_set_inline_data_list, which only newer rxe providers can. Success without the data is the fault. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_qp_ex *qp = pair_extended(&a, &b, (struct ibv_qp_cap){4, 1, 1, 1, 64});
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, a.peer.rkey, a.peer.buf);
	ibv_wr_set_inline_data_list(qp, 2, (struct ibv_data_buf[]){{"one ", 4}, {"two", 4}});
	EQUAL(ibv_wr_complete(qp), 0);
	if (completion(&a).status == IBV_WC_SUCCESS) {
		EQUAL(strcmp((char *)b.buf, "one two"), 0);
		puts("sent");
	}
	close_pair(&a, &b);
}
