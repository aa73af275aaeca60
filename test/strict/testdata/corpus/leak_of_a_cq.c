/* The teardown forgets the second CQ. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	struct ibv_cq *second = ibv_create_cq(e.ctx, 16, NULL, NULL, 0); /* FINDING leak */
	if (MENDED)
		ibv_destroy_cq(second);
	close_end(&e); /* RELATED leak */
}
