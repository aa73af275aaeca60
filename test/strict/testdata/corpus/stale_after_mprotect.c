/* The target makes its memory read-only, and believes that peers can no longer change it. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	EQUAL(mprotect(b.buf, b.size, PROT_READ), 0); /* FINDING stale-registration */
	struct ibv_sge sge = piece(&a, 0, 8);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_READ, &sge)), IBV_WC_SUCCESS);
	if (MENDED)
		EQUAL(mprotect(b.buf, b.size, PROT_READ | PROT_WRITE), 0);
	a.buf[0] = 'x';
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	EQUAL(b.buf[0], 'x');
	close_pair(&a, &b);
}
