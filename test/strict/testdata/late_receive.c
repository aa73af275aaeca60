/* One receive request too many is posted, after more calls than softib stops the program for. */
#include "corpus.h"

int main(void)
{
	struct end a = {.depth = 10}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	for (int i = 0; i < b.depth; i++)
		post_recv(&b, 0, piece(&b, 0, 8));
	for (int i = 0; i < 1100; i++) {
		if (i == 1050 && !MENDED)
			post_recv(&b, 0, piece(&b, 0, 8));
		perform(&a, request(&a, IBV_WR_SEND, &sge));
		completion(&b);
		post_recv(&b, 0, piece(&b, 0, 8));
	}
	close_pair(&a, &b);
}
