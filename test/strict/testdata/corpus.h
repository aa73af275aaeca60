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
