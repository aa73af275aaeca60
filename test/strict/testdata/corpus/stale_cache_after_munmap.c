/* A registration cache goes by address, and new memory is mapped where the old was: the old bytes are sent.
 * After ofi-cray/libfabric-cray#1350. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	a.buf[0] = 'o';
	CHECK(mmap(a.buf, a.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == a.buf); /* RELATED stale-registration */
	a.buf[0] = 'n';
	if (MENDED) {
		EQUAL(ibv_dereg_mr(a.mr), 0);
		CHECK(a.mr = ibv_reg_mr(a.pd, a.buf, a.size, ALL_ACCESS));
	}
	struct ibv_sge sge = piece(&a, 0, 8);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS); /* FINDING stale-registration */
	EQUAL(b.buf[0], MENDED ? 'n' : 'o');
	close_pair(&a, &b);
}
