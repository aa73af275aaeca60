/* The ring of a CQ is locked memory too. After openucx/ucx#8229. */
#include "corpus.h"
#include <sys/resource.h>

int main(void)
{
	struct end a = {.size = 4096, .depth = 4};
	EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 << 10, 64 << 10}), 0);
	open_end(&a, 0);
	for (int i = 0; i < 8; i++) {
		struct ibv_cq *cq = ibv_create_cq(a.ctx, MENDED ? 255 : 4096, NULL, NULL, 0); /* FINDING locked-memory */
		CHECK(cq && !ibv_destroy_cq(cq));
		if (!MENDED)
			break;
	}
	close_end(&a);
}
