/* The last message is posted, and all is torn down at once. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 64);
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)); /* FINDING unfinished-requests */
	if (MENDED)
		completion(&a);
	close_pair(&a, &b);
}
