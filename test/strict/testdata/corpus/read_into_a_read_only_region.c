/* The target of a read was registered without local write access. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, a.buf, 64, MENDED ? IBV_ACCESS_LOCAL_WRITE : 0); /* RELATED request-failed */
	struct ibv_sge sge = {(uintptr_t)a.buf, 64, mr->lkey};
	post(&a, request(&a, IBV_WR_RDMA_READ, &sge)); /* FINDING request-failed */
	completion(&a);
	EQUAL(ibv_dereg_mr(mr), 0);
	close_pair(&a, &b);
}
