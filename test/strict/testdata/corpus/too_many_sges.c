/* A header and a payload are sent as two SGEs, on a QP that was made for one. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = {0};
	pair_sized(&a, &b, (struct ibv_qp_cap){8, 8, 1 + MENDED, 1, 0});
	struct ibv_sge sges[] = {piece(&a, 0, 16), piece(&a, 4096, 100)};
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, sges), *bad;
	wr.num_sge = 2;
	if (!ibv_post_send(a.qp, &wr, &bad)) /* FINDING request-too-large */
		completion(&a);
	close_pair(&a, &b);
}
