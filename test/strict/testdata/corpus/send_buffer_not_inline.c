/* A short message is taken to be inline, so its buffer is used again at once. After openucx/ucx#11544. */
#include "corpus.h"

int main(void)
{
	struct end a = {.type = IBV_QPT_UD}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 16);
	struct ibv_send_wr wr = request(&a, IBV_WR_SEND, &sge);
	wr.send_flags |= MENDED ? IBV_SEND_INLINE : 0;
	post_recv(&b, 0, piece(&b, 0, GRH + 16));
	post(&a, wr); /* FINDING send-buffer-changed */
	a.buf[0]++;
	completion(&a);
	completion(&b);
	close_pair(&a, &b);
}
