/* The client waits for its route to be resolved, but has not asked for that. */
/* HANGS */
#include "corpus.h"
#include <rdma/rdma_cma.h>

int main(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;
	struct rdma_cm_event *event;
	struct sockaddr_in self = {.sin_family = AF_INET, .sin_port = htons(7471), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	EQUAL(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), 0);
	EQUAL(rdma_resolve_addr(id, NULL, (struct sockaddr *)&self, 2000), 0);
	EQUAL(rdma_get_cm_event(channel, &event), 0);
	rdma_ack_cm_event(event);
	if (MENDED)
		EQUAL(rdma_resolve_route(id, 2000), 0);
	rdma_get_cm_event(channel, &event); /* FINDING cm-nothing-pending */
	rdma_ack_cm_event(event);
	rdma_destroy_id(id);
	rdma_destroy_event_channel(channel);
}
