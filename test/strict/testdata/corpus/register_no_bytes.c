/* An empty message is registered like any other. */
#include "corpus.h"

int main(void)
{
	struct end a = {0};
	open_end(&a, 0);
	size_t length = 0;
	struct ibv_mr *mr = ibv_reg_mr(a.pd, a.buf + 16, length + MENDED, IBV_ACCESS_LOCAL_WRITE); /* FINDING unpinnable-memory */
	CHECK(MENDED ? mr && !ibv_dereg_mr(mr) : !mr && errno == EINVAL);
	close_end(&a);
}
