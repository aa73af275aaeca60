/* MADV_DONTNEED leaves shared memory its pages, but MADV_REMOVE does not. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	uint8_t *p = mmap(NULL, a.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, p, a.size, ALL_ACCESS);
	EQUAL(madvise(p, a.size, MENDED ? MADV_DONTNEED : MADV_REMOVE), 0); /* RELATED stale-registration */
	struct ibv_sge sge = {(uintptr_t)p, 4096, mr->lkey};
	b.buf[0] = 'x';
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_READ, &sge)), IBV_WC_SUCCESS); /* FINDING stale-registration */
	EQUAL(p[0], MENDED ? 'x' : 0);
	EQUAL(ibv_dereg_mr(mr), 0);
	close_pair(&a, &b);
}
