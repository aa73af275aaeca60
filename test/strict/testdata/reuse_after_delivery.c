/* A sound program that uses a send buffer again once the peer has the message, which can be before the send completes. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 64);
	for (int i = 0; i < 200; i++) {
		post_recv(&b, 0, piece(&b, 0, 64));
		post(&a, request(&a, IBV_WR_SEND, &sge));
		completion(&b);
		a.buf[0]++;
		completion(&a);
	}
	close_pair(&a, &b);
}
