/* Each end takes the MTU of its own port. Short messages hide that. After kvcache-ai/Mooncake#3868. */
#include "ends.h"

int main(void)
{
	struct end a = {0}, b = a;
	unconnected_pair(&a, &b);
	to_rtr(&a, MENDED ? IBV_MTU_1024 : IBV_MTU_4096, 0, 1); /* FINDING mtu-mismatch */
	to_rtr(&b, IBV_MTU_1024, 0, 1); /* RELATED mtu-mismatch */
	to_rts(&a, 0, 1);
	struct ibv_sge sge = piece(&a, 0, 64);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	close_pair(&a, &b);
}
