/* A buffer outgrows "ulimit -l". After tarickb/the-geek-in-the-corner#6. */
#include "corpus.h"
#include <sys/resource.h>

int main(void)
{
	struct end a = {.size = 4096, .depth = 4};
	EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 << 10, 64 << 10}), 0);
	open_end(&a, 0);
	size_t size = MENDED ? 32 << 10 : 100 << 10;
	struct ibv_mr *mr = ibv_reg_mr(a.pd, map(size), size, ALL_ACCESS); /* FINDING locked-memory */
	CHECK(mr && !ibv_dereg_mr(mr));
	close_end(&a);
}
