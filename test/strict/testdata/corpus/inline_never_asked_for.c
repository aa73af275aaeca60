/* A message is sent inline on a QP whose max_inline_data is 0. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	pair_sized(&a, &b, (struct ibv_qp_cap){8, 8, 1, 1, MENDED ? 200 : 0});
	struct ibv_sge sge = piece(&a, 0, 200);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge), *bad;
	wr.send_flags |= IBV_SEND_INLINE;
	if (!ibv_post_send(a.qp, &wr, &bad)) /* FINDING request-too-large */
		completion(&a);
	close_pair(&a, &b);
}
