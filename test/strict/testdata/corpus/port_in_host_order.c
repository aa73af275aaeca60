/* The port is not put in network order, and so 20480 becomes 80. */
#include "ends.h"

int main(void)
{
	struct rdma_cm_id *server = new_id(RDMA_PS_TCP);
	int failed = rdma_bind_addr(server, loopback(MENDED ? htons(20480) : 20480)); /* FINDING privileged-port */
	CHECK(!failed || (!MENDED && errno == EACCES));
	EQUAL(rdma_destroy_id(server), 0);
}
