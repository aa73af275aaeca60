/* The sender counts a slot as free when the peer has received the message, and polls its own CQ too late. */
#include "corpus.h"

int main(void)
{
	struct end a = {.depth = 4}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8);
	struct ibv_send_wr wr = request(&a, IBV_WR_SEND, &sge), *bad;
	int unpolled = 0;
	for (int i = 0; i < 5; i++) {
		post_recv(&b, 0, piece(&b, 0, 8));
		if (ibv_post_send(a.qp, &wr, &bad)) /* FINDING send-queue-overflow */
			break;
		completion(&b);
		if (unpolled++, MENDED)
			completion(&a), unpolled--;
	}
	while (unpolled--)
		completion(&a);
	close_pair(&a, &b);
}
