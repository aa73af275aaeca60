/* The caller releases its buffer as soon as the send is posted. After Intel-bigdata/HPNL#87. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 4096);
	a.buf[0] = 'x';
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)); /* RELATED buffer-freed */
	if (MENDED)
		completion(&a);
	EQUAL(munmap(a.buf, a.size), 0); /* FINDING buffer-freed */
	if (!MENDED)
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	EQUAL(b.buf[0], 'x');
	close_pair(&a, &b);
}
