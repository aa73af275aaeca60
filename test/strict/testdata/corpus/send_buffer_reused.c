/* The next reply is written into the buffer of the last, which has not completed. After nfs-ganesha/nfs-ganesha#14. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 1000);
	post_recv(&b, 0, piece(&b, 0, 1000));
	memset(a.buf, 1, 1000);
	post(&a, request(&a, IBV_WR_SEND, &sge)); /* FINDING send-buffer-changed */
	if (MENDED)
		completion(&a);
	memset(a.buf, 2, 1000);
	if (!MENDED)
		completion(&a);
	completion(&b);
	close_pair(&a, &b);
}
