/* A system call is made from a frame whose array of variable length holds the return addresses of earlier calls. */
#include "corpus.h"

static void *return_address(void) { return __builtin_return_address(0); }

static void *earlier_call(void) { return return_address(); }

static void give_up(struct end *e, int n)
{
	void *volatile old[n];
	for (int i = 0; i < n; i++)
		old[i] = earlier_call();
	madvise(e->buf, e->size, old[0] ? MADV_DONTNEED : 0);
}

int main(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	give_up(&b, 32);
	struct ibv_sge sge = piece(&a, 0, 64);
	perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
	close_pair(&a, &b);
}
