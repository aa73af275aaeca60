/* What the corpus's programs share. Each is built twice: with MENDED as 0 it has its mistake,
 * and with MENDED as 1 it has none. corpus_test.go says how lines are marked. */
#include "../../verbs/testdata/rig.h"

/* close_end destroys all that open_end, create_qp and connect_end made. Set a field to NULL to keep it from that. */
static inline void close_end(struct end *e)
{
	if (e->qp)
		EQUAL(ibv_destroy_qp(e->qp), 0);
	if (e->ah)
		EQUAL(ibv_destroy_ah(e->ah), 0);
	if (e->srq)
		EQUAL(ibv_destroy_srq(e->srq), 0);
	if (e->mr)
		EQUAL(ibv_dereg_mr(e->mr), 0);
	if (e->cq)
		EQUAL(ibv_destroy_cq(e->cq), 0);
	EQUAL(ibv_destroy_comp_channel(e->channel), 0);
	EQUAL(ibv_dealloc_pd(e->pd), 0);
	EQUAL(ibv_close_device(e->ctx), 0);
}

static inline void close_pair(struct end *a, struct end *b)
{
	close_end(a);
	close_end(b);
}

/* pair_with is pair for QPs of a given size. Unless ops is 0, they have the extended interface with those operations. */
static inline void pair_with(struct end *a, struct end *b, struct ibv_qp_cap cap, uint64_t ops)
{
	for (int i = 0; i < 2; i++) {
		struct end *e = i ? b : a;
		open_end(e, i);
		struct ibv_qp_init_attr_ex init = {.qp_type = e->type, .send_cq = e->cq, .recv_cq = e->cq, .cap = cap, .pd = e->pd, .send_ops_flags = ops,
						   .comp_mask = IBV_QP_INIT_ATTR_PD | (ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0)};
		CHECK(e->qp = ibv_create_qp_ex(e->ctx, &init));
		init_qp(e);
	}
	connect_end(a, address_of(b));
	connect_end(b, address_of(a));
}

static inline void pair_sized(struct end *a, struct end *b, struct ibv_qp_cap cap)
{
	pair_with(a, b, cap, 0);
}

static inline struct ibv_qp_ex *pair_extended(struct end *a, struct end *b, struct ibv_qp_cap cap)
{
	pair_with(a, b, cap, IBV_QP_EX_WITH_RDMA_WRITE);
	return ibv_qp_to_qp_ex(a->qp);
}
