/* The peer has no receive yet, so the message is still to be read when its buffer changes. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 100);
	post(&a, request(&a, IBV_WR_SEND, &sge)); /* FINDING send-buffer-changed */
	usleep(20000);
	if (!MENDED)
		a.buf[0]++;
	post_recv(&b, 0, piece(&b, 0, 100));
	completion(&a);
	a.buf[0]++;
	completion(&b);
	close_pair(&a, &b);
}
