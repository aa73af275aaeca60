/* Each end passes its own first PSN as rq_psn, and not the peer's. The write succeeds, and is lost. */
#include "ends.h"

int main(void)
{
	enum { PSN_A = 100, PSN_B = 500 };
	struct end a = {0}, b = a;
	unconnected_pair(&a, &b);
	to_rtr(&a, IBV_MTU_1024, MENDED ? PSN_B : PSN_A, 1);
	to_rtr(&b, IBV_MTU_1024, MENDED ? PSN_A : PSN_B, 1); /* RELATED psn-mismatch */
	to_rts(&a, PSN_A, 1); /* FINDING psn-mismatch */
	to_rts(&b, PSN_B, 1);
	struct ibv_sge sge = piece(&a, 0, 64);
	a.buf[0] = 'x';
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	EQUAL(b.buf[0], MENDED ? 'x' : 0);
	close_pair(&a, &b);
}
