/* The first message is posted before the QP is connected. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	open_end(&a, 0), open_end(&b, 1);
	create_qp(&a), create_qp(&b);
	connect_end(&b, address_of(&a));
	if (a.peer = address_of(&b), MENDED)
		connect_end(&a, a.peer);
	struct ibv_sge sge = piece(&a, 0, 8);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge), *bad;
	ibv_post_send(a.qp, &wr, &bad); /* FINDING posted-too-early */
	if (MENDED)
		completion(&a);
	close_pair(&a, &b);
}
