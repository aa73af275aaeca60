/* The target replaces its memory while the peer keeps the key: the write succeeds, and lands nowhere.
 * After ofi-cray/libfabric-cray#1000. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	CHECK(mmap(b.buf, b.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == b.buf); /* FINDING stale-registration */
	if (MENDED) {
		EQUAL(ibv_dereg_mr(b.mr), 0);
		CHECK(b.mr = ibv_reg_mr(b.pd, b.buf, b.size, ALL_ACCESS));
	}
	a.peer = address_of(&b);
	struct ibv_sge sge = piece(&a, 0, 8);
	a.buf[0] = 'x';
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	EQUAL(b.buf[0], MENDED ? 'x' : 0);
	close_pair(&a, &b);
}
