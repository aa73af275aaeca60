/* A datagram client asks once for a service that is not up yet. One that asks again is sound. */
#include "ends.h"

int main(void)
{
	struct rdma_cm_id *server = new_id(RDMA_PS_UDP);
	EQUAL(rdma_bind_addr(server, loopback(0)), 0);
	struct rdma_cm_id *client = routed_id(RDMA_PS_UDP, rdma_get_src_port(server));
	EQUAL(rdma_connect(client, &(struct rdma_conn_param){0}), 0); /* FINDING connect-before-listen */
	EQUAL(next_event(client), RDMA_CM_EVENT_UNREACHABLE);
	EQUAL(rdma_listen(server, 1), 0);
	if (MENDED) {
		client = routed_id(RDMA_PS_UDP, rdma_get_src_port(server));
		EQUAL(rdma_connect(client, &(struct rdma_conn_param){0}), 0);
		EQUAL(next_event(server), RDMA_CM_EVENT_CONNECT_REQUEST);
		next_event(client);
	}
}
