/* Regions that are paged on demand, or are in the adapter's own memory, lock nothing. */
/* ONLY connectx6 */
#include "corpus.h"
#include <sys/resource.h>

int main(void)
{
	struct end a = {.size = 4096, .depth = 4};
	size_t size = 64 << 10;
	EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){size, size}), 0);
	open_end(&a, 0);
	struct ibv_dm *dm = ibv_alloc_dm(a.ctx, &(struct ibv_alloc_dm_attr){.length = size});
	struct ibv_mr *own = ibv_reg_dm_mr(a.pd, dm, 0, size, IBV_ACCESS_ZERO_BASED);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, map(size), size, MENDED ? IBV_ACCESS_ON_DEMAND : 0); /* FINDING locked-memory */
	CHECK(own && mr && !ibv_dereg_mr(own) && !ibv_dereg_mr(mr) && !ibv_free_dm(dm));
	close_end(&a);
}
