/* The reader may have 16 reads outstanding, and its peer has room for 8. After spdk/spdk#2261. */
#include "ends.h"

int main(void)
{
	struct end a = {0}, b = a;
	unconnected_pair(&a, &b);
	to_rtr(&a, IBV_MTU_1024, 0, 0);
	to_rtr(&b, IBV_MTU_1024, 0, 8); /* RELATED read-depth-mismatch */
	to_rts(&a, 0, MENDED ? 8 : 16); /* FINDING read-depth-mismatch */
	struct ibv_sge sge = piece(&a, 0, 64);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_READ, &sge)), IBV_WC_SUCCESS);
	close_pair(&a, &b);
}
