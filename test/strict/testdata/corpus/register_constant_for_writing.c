/* A string constant is registered with the rights that all the other buffers get. */
#include "corpus.h"

int main(void)
{
	static const char greeting[] = "hello";
	struct end a = {0};
	open_end(&a, 0);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, (void *)greeting, sizeof greeting, MENDED ? 0 : ALL_ACCESS); /* FINDING unpinnable-memory */
	CHECK(MENDED ? mr && !ibv_dereg_mr(mr) : !mr && errno == EFAULT);
	close_end(&a);
}
