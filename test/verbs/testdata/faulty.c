/* A program that misuses its own device. Each case must harm only itself. */
#include "rig.h"
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>

static void still_works(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 5000);
	fill(a.buf, sge.length, 1);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	EQUAL(matching(b.buf, sge.length, 1), sge.length);
}

/* Small numbers get past more checks than large ones. */
static uint32_t noise(void) { return rand() % 4 ? rand() % 17 : rand() * 2u + rand() % 2; }

static void scribbles_on_its_rings(void)
{
	enum { RINGS = 128 << 10 };
	for (int round = 0; round < 40; round++) {
		struct end a = {.type = IBV_QPT_RC + round % 3, .depth = 15}, b = a;
		pair(&a, &b);
		struct ibv_sge sge = piece(&a, 0, 100);
		for (struct end *e = &b; e; e = e == &b ? &a : NULL) {
			uint32_t *rings = mmap(NULL, RINGS, PROT_READ | PROT_WRITE, MAP_SHARED, e->ctx->cmd_fd, 0);
			CHECK(rings != MAP_FAILED);
			for (size_t i = 0; i < RINGS / sizeof(*rings); i++)
				rings[i] = noise();
			munmap(rings, RINGS);
			if (e == &b)
				post(&a, request(&a, IBV_WR_SEND, &sge));
			uint32_t doorbell[8] = {IB_USER_VERBS_CMD_POST_SEND, [4] = e->qp->handle};
			EQUAL(write(e->ctx->cmd_fd, doorbell, sizeof(doorbell)), sizeof(doorbell));
		}
		ibv_close_device(a.ctx);
		ibv_close_device(b.ctx);
	}
	still_works();
}

static void sends_malformed_commands(void)
{
	struct end a = {0}, b = {0};
	int refused = 0;
	pair(&a, &b);
	for (int i = 0; i < 3000; i++) {
		uint32_t in[40], out[80];
		for (size_t j = 0; j < COUNT(in); j++)
			in[j] = noise();
		uint64_t space[(sizeof(struct ib_uverbs_ioctl_hdr) + 4 * sizeof(struct ib_uverbs_attr)) / 8] = {0};
		struct ib_uverbs_ioctl_hdr *hdr = (void *)space;
		hdr->length = rand() % 50 ? sizeof(space) : noise();
		hdr->num_attrs = rand() % 50 ? 4 : noise();
		hdr->attrs[0] = (struct ib_uverbs_attr){UVERBS_ATTR_WRITE_CMD, 8, .data = rand() % 42};
		hdr->attrs[1] = (struct ib_uverbs_attr){UVERBS_ATTR_CORE_IN, rand() % sizeof(in), .data = (uintptr_t)in};
		hdr->attrs[2] = (struct ib_uverbs_attr){UVERBS_ATTR_CORE_OUT, sizeof(out), .data = rand() % 9 ? (uintptr_t)out : 1};
		hdr->attrs[3] = (struct ib_uverbs_attr){UVERBS_ATTR_UHW_OUT, rand() % 64, .data = (uintptr_t)out};
		refused += ioctl(a.ctx->cmd_fd, RDMA_VERBS_IOCTL, hdr) < 0;
	}
	CHECK(refused > 1500);
	CHECK(ioctl(a.ctx->cmd_fd, RDMA_VERBS_IOCTL, NULL) < 0 && errno == EFAULT);
	CHECK(write(a.ctx->cmd_fd, "short", 5) < 0 && errno == EINVAL);
	still_works();
}

static void shrinks_the_device(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	CHECK(ftruncate(a.ctx->cmd_fd, 0) < 0);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, NULL)), IBV_WC_SUCCESS);
}

static void unmaps_a_registered_buffer(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 5000);
	munmap(b.buf, b.size);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	munmap(a.buf, a.size);
	post_recv(&b, 0, piece(&b, 0, b.size));
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
	still_works();
}

static void registers_what_it_has_not_mapped(void)
{
	struct end e = {0};
	open_end(&e, 0);
	munmap(e.buf + e.size / 2, e.size / 2);
	CHECK(!ibv_reg_mr(e.pd, e.buf, e.size, 0) && errno == EFAULT);
	CHECK(!ibv_reg_mr(e.pd, e.buf, -1, 0) && errno == EINVAL);
	CHECK(!ibv_reg_mr(e.pd, e.buf, 1, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
}

/* A key is good only in the protection domain that it was made for. */
static void uses_keys_of_another_context(void)
{
	struct end a = {0}, b = {0}, beside_a = {0}, beside_b = {0};
	pair(&a, &b);
	open_end(&beside_a, 0);
	open_end(&beside_b, 1);
	fill(beside_a.buf, 64, 1);
	fill(beside_b.buf, 64, 1);

	struct ibv_sge theirs = piece(&beside_a, 0, 64), mine = piece(&a, 0, 64);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &theirs)), IBV_WC_LOC_PROT_ERR);
	join(&a, &b);
	a.peer.buf = (uintptr_t)beside_b.buf;
	a.peer.rkey = beside_b.mr->rkey;
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_READ, &mine)), IBV_WC_REM_ACCESS_ERR);
	EQUAL(a.buf[0] | b.buf[0], 0);
}

static void writes_past_a_region(void)
{
	struct end a = {0}, b = {.size = 4000};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 4096);
	fill(a.buf, sge.length, 1);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_REM_ACCESS_ERR);
	EQUAL(b.buf[4000], 0);
}

static void omits_an_attribute(void)
{
	struct end e = {0};
	open_end(&e, 0);
	create_qp(&e);
	struct ibv_qp_attr a = {.qp_state = IBV_QPS_RTR, .path_mtu = e.mtu, .ah_attr = {.dlid = 1, .port_num = 1}};
	EQUAL(ibv_modify_qp(e.qp, &a, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
					      IBV_QP_MAX_DEST_RD_ATOMIC), EINVAL);
	EQUAL(query(&e).qp_state, IBV_QPS_INIT);
	EQUAL(ibv_dealloc_pd(e.pd), EBUSY);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(scribbles_on_its_rings), CASE(sends_malformed_commands), CASE(shrinks_the_device),
		CASE(unmaps_a_registered_buffer), CASE(registers_what_it_has_not_mapped),
		CASE(uses_keys_of_another_context), CASE(writes_past_a_region), CASE(omits_an_attribute),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
