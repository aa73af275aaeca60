/* A read has timed out, and its buffer is given back while it is still posted. After novitalabs/pegaflow#403. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 4096);
	post(&a, request(&a, IBV_WR_RDMA_READ, &sge)); /* RELATED buffer-freed */ /* FINDING request-failed */
	if (MENDED) {
		move_to(&a, IBV_QPS_ERR);
		completion(&a);
	}
	EQUAL(ibv_dereg_mr(a.mr), 0); /* FINDING buffer-freed */
	a.mr = NULL;
	if (!MENDED)
		completion(&a);
	close_pair(&a, &b);
}
