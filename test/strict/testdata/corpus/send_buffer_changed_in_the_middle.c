/* One byte in the middle of a long write is changed while it is in flight. */
#include "corpus.h"

int main(void)
{
	struct end a = {.size = 1 << 20}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, a.size);
	fill(a.buf, a.size, 1);
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)); /* FINDING send-buffer-changed */
	if (MENDED)
		completion(&a);
	a.buf[a.size / 2]++;
	if (!MENDED)
		completion(&a);
	close_pair(&a, &b);
}
