/* The last message waits for a receive request, and the program does not wait for it. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 64);
	post(&a, request(&a, IBV_WR_SEND, &sge)); /* FINDING unfinished-requests */
	if (MENDED) {
		post_recv(&b, 0, piece(&b, 0, 64));
		completion(&a);
	}
}
