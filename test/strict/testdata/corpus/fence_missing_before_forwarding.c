/* Data is read, and sent on by the next request of the same QP. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 512);
	struct ibv_send_wr fetch = request(&a, IBV_WR_RDMA_READ, &sge), forward = request(&a, IBV_WR_RDMA_WRITE, &sge);
	forward.wr.rdma.remote_addr += 4096;
	forward.send_flags |= MENDED ? IBV_SEND_FENCE : 0;
	fetch.next = &forward;
	fill(b.buf, 512, 1);
	post(&a, fetch); /* FINDING missing-fence */
	completion(&a);
	completion(&a);
	CHECK(!MENDED || matching(b.buf + 4096, 512, 1) == 512);
	close_pair(&a, &b);
}
