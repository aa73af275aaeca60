/* A write is as long as the local buffer, and starts in the middle of the remote one. */
#include "corpus.h"

int main(void)
{
	struct end a = {.size = 4096}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, MENDED ? 2048 : 4096);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge);
	wr.wr.rdma.remote_addr += 2048;
	post(&a, wr); /* FINDING request-failed */
	completion(&a);
	close_pair(&a, &b);
}
