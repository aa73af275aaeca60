/* The teardown runs in the order of the setup. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	create_qp(&e);
	if (MENDED)
		ibv_destroy_qp(e.qp);
	ibv_destroy_cq(e.cq); /* FINDING object-in-use */
}
