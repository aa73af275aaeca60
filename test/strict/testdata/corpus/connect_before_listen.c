/* The server gives out its port once that is bound, and listens later. After linux-rdma/perftest#93. */
#include "ends.h"

int main(void)
{
	struct rdma_cm_id *server = new_id(RDMA_PS_TCP);
	EQUAL(rdma_bind_addr(server, loopback(0)), 0);
	if (MENDED)
		EQUAL(rdma_listen(server, 1), 0);
	struct rdma_cm_id *client = routed_id(RDMA_PS_TCP, rdma_get_src_port(server));
	EQUAL(rdma_connect(client, &(struct rdma_conn_param){.qp_num = getpid() & 0xffff}), 0); /* FINDING connect-before-listen */
	if (MENDED)
		EQUAL(next_event(server), RDMA_CM_EVENT_CONNECT_REQUEST);
	EQUAL(next_event(client), RDMA_CM_EVENT_REJECTED);
}
