/* A pool of receive buffers is trimmed while idle, and then used again with its old key. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	if (!MENDED)
		EQUAL(madvise(b.buf, b.size, MADV_DONTNEED), 0); /* RELATED stale-registration */
	post_recv(&b, 0, piece(&b, 0, 4096)); /* FINDING stale-registration */
	struct ibv_sge sge = piece(&a, 0, 4096);
	a.buf[0] = 'x';
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
	EQUAL(completion(&b).status, IBV_WC_SUCCESS);
	EQUAL(b.buf[0], MENDED ? 'x' : 0);
	close_pair(&a, &b);
}
