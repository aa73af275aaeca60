/* A sound program whose CQ is just as large as its XRC SRQ. */
#include "corpus.h"
#include <fcntl.h>

int main(void)
{
	struct end e = {.depth = 4};
	open_end(&e, 0);
	struct ibv_xrcd_init_attr domain = {.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, .fd = -1, .oflags = O_CREAT};
	struct ibv_srq_init_attr_ex init = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.attr = {2 * e.depth, 1}, .srq_type = IBV_SRQT_XRC, .pd = e.pd, .cq = e.cq};
	CHECK(init.xrcd = ibv_open_xrcd(e.ctx, &domain));
	CHECK(ibv_create_srq_ex(e.ctx, &init));
}
