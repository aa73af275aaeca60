/* Receive completions pile up in a small CQ that nobody polls. */
#include "corpus.h"

int main(void)
{
	struct end a = {.depth = 16}, b = {.depth = MENDED ? 16 : 3};
	open_end(&a, 0);
	open_end(&b, 1); /* RELATED cq-overrun */
	b.depth = 16;
	join(&a, &b); /* FINDING cq-too-small */
	struct ibv_sge sge = piece(&a, 0, 64);
	for (int i = 0; i < 7 + is_connectx(&b); i++) {
		post_recv(&b, i, piece(&b, 64 * i, 64)); /* FINDING cq-overrun */
		EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
	}
	close_pair(&a, &b);
}
