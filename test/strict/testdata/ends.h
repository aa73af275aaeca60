/* For the corpus's programs that set up the two ends of a connection themselves. */
#include "corpus.h"
#include <rdma/rdma_cma.h>

/* unconnected_pair is pair, but leaves both QPs in INIT. */
static inline void unconnected_pair(struct end *a, struct end *b)
{
	open_end(a, 0);
	open_end(b, 1);
	create_qp(a);
	create_qp(b);
	a->peer = address_of(b);
	b->peer = address_of(a);
}

static inline void to_rtr(struct end *e, enum ibv_mtu mtu, uint32_t psn, int reads)
{
	struct ibv_qp_attr a = {.qp_state = IBV_QPS_RTR, .path_mtu = mtu, .dest_qp_num = e->peer.qpn, .rq_psn = psn,
				.max_dest_rd_atomic = reads, .min_rnr_timer = 12, .ah_attr = {.dlid = e->peer.lid, .port_num = 1}};
	int reliable = e->type == IBV_QPT_RC ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0;
	EQUAL(ibv_modify_qp(e->qp, &a, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | reliable), 0);
}

static inline void to_rts(struct end *e, uint32_t psn, int reads)
{
	struct ibv_qp_attr a = {.qp_state = IBV_QPS_RTS, .sq_psn = psn, .max_rd_atomic = reads, .timeout = 10, .retry_cnt = 3, .rnr_retry = 7};
	int reliable = e->type == IBV_QPT_RC ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC : 0;
	EQUAL(ibv_modify_qp(e->qp, &a, IBV_QP_STATE | IBV_QP_SQ_PSN | reliable), 0);
}

/* second_pair gives two open ends another connection, c to d, with the same regions. */
static inline void second_pair(struct end *a, struct end *b, struct end *c, struct end *d)
{
	*c = *a;
	*d = *b;
	CHECK(c->cq = ibv_create_cq(c->ctx, 2 * c->depth, NULL, NULL, 0));
	CHECK(d->cq = ibv_create_cq(d->ctx, 2 * d->depth, NULL, NULL, 0));
	join(c, d);
}

static inline void close_second_pair(struct end *c, struct end *d)
{
	CHECK(!ibv_destroy_qp(c->qp) && !ibv_destroy_qp(d->qp) && !ibv_destroy_cq(c->cq) && !ibv_destroy_cq(d->cq));
}

static inline struct sockaddr *loopback(in_port_t port)
{
	static struct sockaddr_in a = {.sin_family = AF_INET};
	a.sin_port = port;
	a.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	return (struct sockaddr *)&a;
}

static inline struct rdma_cm_id *new_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id;
	struct rdma_event_channel *channel = rdma_create_event_channel();
	CHECK(channel && !rdma_create_id(channel, &id, NULL, space));
	return id;
}

/* next_event returns the type of an id's next event. A request that it brings is refused. */
static inline enum rdma_cm_event_type next_event(struct rdma_cm_id *id)
{
	struct rdma_cm_event *event;
	EQUAL(rdma_get_cm_event(id->channel, &event), 0);
	enum rdma_cm_event_type type = event->event;
	if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		EQUAL(rdma_reject(event->id, NULL, 0), 0);
	rdma_ack_cm_event(event);
	return type;
}

/* routed_id returns an id that is ready to connect to a port of this host. */
static inline struct rdma_cm_id *routed_id(enum rdma_port_space space, in_port_t port)
{
	struct rdma_cm_id *id = new_id(space);
	CHECK(!rdma_resolve_addr(id, NULL, loopback(port), 1000) && next_event(id) == RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK(!rdma_resolve_route(id, 1000) && next_event(id) == RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}
