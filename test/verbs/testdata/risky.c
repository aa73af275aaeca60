/* Code that works on softib and could fail on hardware, and some that is sound. */
#include "rig.h"
#include <sys/resource.h>

static void sound(void)
{
	struct end a = {.size = 8192}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 5000);
	for (int i = 0; i < 100; i++) {
		fill(a.buf, sge.length, i);
		EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
		EQUAL(matching(b.buf, sge.length, i), sge.length);
	}
}

static void reuses_a_send_buffer(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 5000);
	for (int i = 0; i < 100; i++) {
		post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
		a.buf[77]++;
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	}
}

static void has_a_small_cq(void)
{
	struct end e = {0};
	open_end(&e, 0);
	create_qp(&e);
	create_qp(&e);
}

static void never_signals(void)
{
	struct end a = {.depth = 3}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 1);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge), *bad;
	wr.send_flags = 0;
	if (is_connectx(&a)) /* its queue stays full for ever */
		while (!ibv_post_send(a.qp, &wr, &bad))
			continue;
	else
		for (int sent = 0; sent < 8; sched_yield())
			sent += !ibv_post_send(a.qp, &wr, &bad);
	CHECK(!ibv_destroy_qp(a.qp));
}

static void locks_too_much(void)
{
	struct end e = {.size = 48 << 10};
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 << 10, 64 << 10}));
	open_end(&e, 0);
	CHECK(ibv_reg_mr(e.pd, e.buf, e.size, 0));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(sound), CASE(reuses_a_send_buffer), CASE(has_a_small_cq), CASE(never_signals), CASE(locks_too_much),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
