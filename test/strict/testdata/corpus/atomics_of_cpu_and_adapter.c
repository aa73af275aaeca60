/* A counter's owner adds to it with the processor, and its peers through the adapter. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge ours = piece(&a, 0, 8), theirs = piece(&b, 64, 8);
	struct ibv_send_wr add = request(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, &ours), own = add;
	add.wr.atomic.compare_add = own.wr.atomic.compare_add = 1;
	own.sg_list = &theirs;
	struct end loop = b;
	CHECK(loop.cq = ibv_create_cq(b.ctx, 2 * b.depth, NULL, NULL, 0));
	create_qp(&loop);
	connect_end(&loop, address_of(&loop));

	post(&a, add); /* FINDING mixed-atomics */
	if (MENDED)
		EQUAL(perform(&loop, own), IBV_WC_SUCCESS);
	else
		__atomic_fetch_add((uint64_t *)b.buf, 1, __ATOMIC_SEQ_CST);
	completion(&a);
	CHECK(!ibv_destroy_qp(loop.qp) && !ibv_destroy_cq(loop.cq));
	close_pair(&a, &b);
}
