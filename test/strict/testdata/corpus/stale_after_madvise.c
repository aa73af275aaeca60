/* An allocator returns pages with MADV_DONTNEED, and the cache does not hear of it.
 * open-mpi/ompi#4509 asks whether a cache must watch madvise. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	a.buf[0] = 'o';
	EQUAL(madvise(a.buf, a.size, MADV_DONTNEED), 0); /* RELATED stale-registration */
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
