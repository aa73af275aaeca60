/* Each of two connections fills the SRQ that they share. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0);
	struct ibv_srq_init_attr init = {.attr = {.max_wr = 15, .max_sge = 1}};
	CHECK(e.srq = ibv_create_srq(e.pd, &init)); /* RELATED receive-queue-overflow */
	struct ibv_sge sge = piece(&e, 0, 64);
	struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1}, *bad;
	for (int connection = 0; connection < 2; connection++)
		for (int i = 0; i < (MENDED ? 7 : 15); i++)
			ibv_post_srq_recv(e.srq, &wr, &bad); /* FINDING receive-queue-overflow */
	close_end(&e);
}
