/* An address handle is made for each datagram, and none is destroyed. */
#include "corpus.h"

/* A ConnectX's address handles never reach softib. */ /* ONLY generic */
int main(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *ctx = ibv_open_device(list[0]);
	struct ibv_pd *pd = ibv_alloc_pd(ctx); /* FINDING leak */
	for (int i = 0; i < 10; i++) {
		struct ibv_ah *ah = ibv_create_ah(pd, &(struct ibv_ah_attr){.dlid = 1, .port_num = 1}); /* FINDING leak */
		if (MENDED)
			ibv_destroy_ah(ah);
	}
	if (MENDED)
		ibv_dealloc_pd(pd);
	ibv_close_device(ctx); /* RELATED leak */
}
