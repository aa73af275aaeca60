/* A datagram is received into a header buffer and a payload buffer, on a QP that was made for one. */
#include "corpus.h"

int main(void)
{
	struct end a = {.type = IBV_QPT_UD}, b = a;
	pair_sized(&a, &b, (struct ibv_qp_cap){8, 8, 1, 1 + MENDED, 0});
	struct ibv_sge sges[] = {piece(&a, 0, GRH), piece(&a, 4096, 100)};
	struct ibv_recv_wr wr = {.sg_list = sges, .num_sge = 2}, *bad;
	ibv_post_recv(a.qp, &wr, &bad); /* FINDING request-too-large */
	close_pair(&a, &b);
}
