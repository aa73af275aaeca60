/* Two QPs share a CQ that was sized for one. */
#include "corpus.h"

int main(void)
{
	struct end e = {.depth = 63};
	open_end(&e, 0); /* RELATED cq-too-small */
	e.depth = MENDED ? 31 : 63;
	create_qp(&e);
	struct ibv_qp *first = e.qp;
	create_qp(&e); /* FINDING cq-too-small */
	EQUAL(ibv_destroy_qp(first), 0);
	close_end(&e);
}
