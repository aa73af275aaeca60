/* The C library unmaps a large block inside free, where a cache's hooks do not see it.
 * After ofiwg/libfabric#6244. */
#include "corpus.h"

int main(void)
{
	enum { SIZE = 1 << 20 };
	struct end a = {0}, b = a;
	pair(&a, &b);
	uint8_t *p = malloc(SIZE);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, p, SIZE, IBV_ACCESS_LOCAL_WRITE);
	struct ibv_sge sge = {(uintptr_t)p, 4096, mr->lkey};
	if (!MENDED)
		free(p); /* RELATED stale-registration */
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS); /* FINDING stale-registration */
	if (MENDED)
		free(p); /* A region may outlive its memory, as long as nothing uses it. */
	EQUAL(ibv_dereg_mr(mr), 0);
	close_pair(&a, &b);
}
