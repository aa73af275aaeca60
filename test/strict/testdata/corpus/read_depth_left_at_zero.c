/* The read depths are left at 0, which does no harm until the program begins to read. */
#include "ends.h"

int main(void)
{
	struct end a = {0}, b = a;
	unconnected_pair(&a, &b);
	to_rtr(&a, IBV_MTU_1024, 0, 0);
	to_rtr(&b, IBV_MTU_1024, 0, 0); /* RELATED read-depth-mismatch */
	to_rts(&a, 0, 0); /* FINDING read-depth-mismatch */
	struct ibv_sge sge = piece(&a, 0, 64);
	perform(&a, request(&a, MENDED ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, &sge));
	close_pair(&a, &b);
}
