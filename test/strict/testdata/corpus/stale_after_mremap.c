/* A buffer grows, as realloc makes it, and moves. The program goes on with the old address and key. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	uint8_t *moved = mremap(a.buf, a.size, 2 * a.size, MREMAP_MAYMOVE | MREMAP_FIXED, map(2 * a.size)); /* RELATED stale-registration */
	if (MENDED)
		a.buf = moved;
	if (MENDED) {
		EQUAL(ibv_dereg_mr(a.mr), 0);
		CHECK(a.mr = ibv_reg_mr(a.pd, a.buf, a.size, ALL_ACCESS));
	}
	moved[0] = 'x';
	struct ibv_sge sge = piece(&a, 0, 8);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS); /* FINDING stale-registration */
	EQUAL(b.buf[0], 'x');
	close_pair(&a, &b);
}
