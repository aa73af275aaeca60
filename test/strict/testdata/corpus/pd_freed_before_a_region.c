/* The teardown forgets the region of the credits, and does not look at the result of ibv_dealloc_pd. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	struct ibv_pd *pd = ibv_alloc_pd(e.ctx);
	struct ibv_mr *credits = ibv_reg_mr(pd, e.buf, 8, IBV_ACCESS_LOCAL_WRITE);
	if (MENDED)
		ibv_dereg_mr(credits);
	ibv_dealloc_pd(pd); /* FINDING object-in-use */
}
