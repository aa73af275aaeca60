/* What a ConnectX has beyond the generic adapter. */
#include "rig.h"

enum { PAGE = 1 << 16 /* a multiple of every page size */, RW = PROT_READ | PROT_WRITE, PAGED = ALL_ACCESS | IBV_ACCESS_ON_DEMAND };

static struct end a, b;

static struct ibv_device_attr_ex attributes(void)
{
	struct ibv_device_attr_ex attr;
	EQUAL(ibv_query_device_ex(b.ctx, NULL, &attr), 0);
	return attr;
}

/* remote does one request of a's on size bytes of b's, over a new connection, and returns its status. */
static int remote(enum ibv_wr_opcode op, const void *p, uint32_t size, uint32_t rkey)
{
	struct ibv_sge sge = piece(&a, 0, size);
	join(&a, &b);
	a.peer.buf = (uintptr_t)p;
	a.peer.rkey = rkey;
	return perform(&a, request(&a, op, &sge));
}

/* local is the same for a request of b's, whose own memory is the one that is named. */
static int local(enum ibv_wr_opcode op, const void *p, uint32_t size, uint32_t lkey)
{
	struct ibv_sge sge = {(uintptr_t)p, size, lkey};
	join(&a, &b);
	return perform(&b, request(&b, op, &sge));
}

/* check_reachable moves new data each way between a's buffer and p, by requests from each end. */
static void check_reachable(struct ibv_mr *mr, uint8_t *p, uint32_t size)
{
	static unsigned seed;
	fill(a.buf, size, ++seed);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, size, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(matching(p, size, seed), size);
	fill(p, size, ++seed);
	EQUAL(remote(IBV_WR_RDMA_READ, p, size, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(matching(a.buf, size, seed), size);
	fill(a.buf, size, ++seed);
	EQUAL(local(IBV_WR_RDMA_READ, p, size, mr->lkey), IBV_WC_SUCCESS);
	EQUAL(matching(p, size, seed), size);
	fill(p, size, ++seed);
	EQUAL(local(IBV_WR_RDMA_WRITE, p, size, mr->lkey), IBV_WC_SUCCESS);
	EQUAL(matching(a.buf, size, seed), size);
}

static void check_unreachable(struct ibv_mr *mr, uint8_t *p)
{
	struct ibv_sge sent = piece(&a, 0, 100);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, 100, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	EQUAL(remote(IBV_WR_RDMA_READ, p, 100, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	EQUAL(remote(IBV_WR_ATOMIC_FETCH_AND_ADD, p, 8, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	EQUAL(local(IBV_WR_RDMA_WRITE, p, 100, mr->lkey), IBV_WC_LOC_PROT_ERR);
	EQUAL(local(IBV_WR_RDMA_READ, p, 100, mr->lkey), IBV_WC_LOC_PROT_ERR);
	join(&a, &b);
	post_recv(&b, 0, (struct ibv_sge){(uintptr_t)p, 100, mr->lkey});
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sent)), IBV_WC_REM_OP_ERR);
	EQUAL(completion(&b).status, IBV_WC_LOC_PROT_ERR);
}

/* far_pages returns unmapped addresses at which nothing else will be mapped meanwhile. */
static uint8_t *far_pages(void)
{
	return (uint8_t *)(33ull << 32);
}

static void map_at(void *p, size_t size)
{
	CHECK(mmap(p, size, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == p);
}

static void follow_mappings(struct ibv_mr *mr, uint8_t *p)
{
	CHECK(mr);
	check_unreachable(mr, p);
	map_at(p, 2 * PAGE);
	check_reachable(mr, p + 5, PAGE);
	EQUAL(munmap(p + PAGE, PAGE), 0);
	check_unreachable(mr, p + PAGE);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p + 5, PAGE, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	map_at(p, 2 * PAGE);
	EQUAL(remote(IBV_WR_ATOMIC_FETCH_AND_ADD, p, 8, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(*(uint64_t *)a.buf, 0);
	check_reachable(mr, p + 5, PAGE);
	EQUAL(mprotect(p, PAGE, PROT_READ), 0);
	EQUAL(remote(IBV_WR_RDMA_READ, p, 100, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, 100, mr->rkey), IBV_WC_REM_ACCESS_ERR);
}

static void explicit_paging(void)
{
	pair(&a, &b);
	CHECK(attributes().odp_caps.general_caps & IBV_ODP_SUPPORT);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, far_pages(), 2 * PAGE, PAGED);
	follow_mappings(mr, far_pages());
	check_unreachable(mr, b.buf);
}

static void implicit_paging(void)
{
	pair(&a, &b);
	CHECK(attributes().odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, NULL, SIZE_MAX, PAGED);
	uint8_t stack[3000];
	follow_mappings(mr, far_pages());
	check_reachable(mr, stack, sizeof stack);
	check_reachable(mr, malloc(5000), 5000);
	check_unreachable(mr, NULL);
	check_unreachable(mr, (uint8_t *)-4096L);
	EQUAL(ibv_dereg_mr(mr), 0);
}

static int advise(struct ibv_pd *pd, int advice, int flags, void *p, uint32_t size, uint32_t lkey)
{
	return ibv_advise_mr(pd, advice, flags, &(struct ibv_sge){(uintptr_t)p, size, lkey}, 1);
}

static void advice(void)
{
	enum { READ = IBV_ADVISE_MR_ADVICE_PREFETCH, WRITE = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, FLUSH = IBV_ADVISE_MR_FLAG_FLUSH };
	uint8_t *p = far_pages();
	pair(&a, &b);
	map_at(p, PAGE);
	fill(p, PAGE, 1);
	uint32_t key = ibv_reg_mr(b.pd, p, 2 * PAGE, PAGED)->lkey, read_only = ibv_reg_mr(b.pd, p, 100, IBV_ACCESS_ON_DEMAND)->lkey;
	EQUAL(advise(b.pd, WRITE, FLUSH, p, PAGE, key), 0);
	EQUAL(matching(p, PAGE, 1), PAGE);
	EQUAL(advise(b.pd, READ, FLUSH, p, PAGE + 1, key), EFAULT);
	EQUAL(advise(b.pd, READ, 0, p, PAGE + 1, key), 0);
	EQUAL(advise(b.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, FLUSH, p, PAGE + 1, key), 0);
	EQUAL(advise(b.pd, READ, FLUSH, p, 100, read_only), 0);
	EQUAL(advise(b.pd, READ, FLUSH, p, 101, read_only), EFAULT);
	EQUAL(advise(b.pd, WRITE, FLUSH, p, 100, read_only), EPERM);
	EQUAL(advise(ibv_alloc_pd(b.ctx), READ, FLUSH, p, 1, key), EPERM);
	EQUAL(advise(b.pd, READ, FLUSH, p, 1, key + 1), ENOENT);
	EQUAL(advise(b.pd, READ, FLUSH, b.buf, 1, b.mr->lkey), EINVAL);
	EQUAL(advise(b.pd, READ, 2, p, 1, key), EINVAL);
	EQUAL(advise(b.pd, 9, FLUSH, p, 1, key), EOPNOTSUPP);
}

static void reregistration(void)
{
	pair(&a, &b);
	uint8_t *first = map(PAGE), *second = map(PAGE);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, first, PAGE, IBV_ACCESS_REMOTE_READ);
	EQUAL(remote(IBV_WR_RDMA_WRITE, first, 8, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS), 0);
	check_reachable(mr, first, PAGE);

	uint32_t old = mr->rkey;
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, second, PAGE, 0), 0);
	EQUAL(remote(IBV_WR_RDMA_WRITE, first, 8, old), IBV_WC_REM_ACCESS_ERR);
	check_unreachable(mr, first);
	check_reachable(mr, second, PAGE);

	struct ibv_pd *other = ibv_alloc_pd(b.ctx);
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0), 0);
	check_unreachable(mr, second);
	EQUAL(ibv_dealloc_pd(other), EBUSY);
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS, b.pd, NULL, 0, PAGED), 0);
	EQUAL(ibv_dealloc_pd(other), 0);
	map_at(second, PAGE);
	check_reachable(mr, second, PAGE);
	EQUAL(ibv_dereg_mr(mr), 0);
}

static void refused_reregistration_changes_nothing(void)
{
	pair(&a, &b);
	struct ibv_pd *other = ibv_alloc_pd(b.ctx);
	CHECK(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, far_pages(), PAGE, 0) == IBV_REREG_MR_ERR_CMD && errno == EFAULT);
	CHECK(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS, other, NULL, 0, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
	check_reachable(b.mr, b.buf, 3000);

	uint8_t *p = map(PAGE);
	EQUAL(mprotect(p, PAGE, PROT_READ), 0);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, p, PAGE, IBV_ACCESS_REMOTE_READ);
	CHECK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS) && errno == EFAULT);
	EQUAL(remote(IBV_WR_RDMA_READ, p, 100, mr->rkey), IBV_WC_SUCCESS);

	/* New rights do not bring in pages that were never registered. */
	map_at(p, PAGE);
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS), 0);
	memset(a.buf, 'a', 100);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, 100, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(*p, 0);
}

static uint64_t time_of_day(void)
{
	struct timespec t;
	clock_gettime(CLOCK_REALTIME, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static uint64_t raw_clock(struct end *e)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
	EQUAL(ibv_query_rt_values_ex(e->ctx, &values), 0);
	return values.raw_clock.tv_sec * 1000000000ull + values.raw_clock.tv_nsec;
}

static void timestamps(void)
{
	enum { SLACK = 1000000 /* ns, for the two readings by which the clock info was made */ };
	pair(&a, &b);
	struct ibv_cq_init_attr_ex init = {.cqe = 8, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(b.ctx, &init);
	CHECK(cq && attributes().completion_timestamp_mask);
	b.cq = ibv_cq_ex_to_cq(cq);
	join(&a, &b);
	uint64_t raw[2], wall[2];
	for (int i = 0; i < 2; i++) {
		uint64_t before = time_of_day(), raw_before = raw_clock(&b);
		post_recv(&b, 0, piece(&b, 0, 8));
		struct ibv_sge sge = piece(&a, 0, 8);
		EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
		uint64_t after = time_of_day();
		usleep(20000); /* the stamp is not the time of polling */
		EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), 0);
		raw[i] = ibv_wc_read_completion_ts(cq);
		wall[i] = ibv_wc_read_completion_wallclock_ns(cq);
		ibv_end_poll(cq);
		CHECK(raw_before <= raw[i] && raw[i] <= raw_clock(&b));
		CHECK(before - SLACK <= wall[i] && wall[i] <= after + SLACK);
	}
	EQUAL((raw[1] - raw[0]) * 1000000 / attributes().hca_core_clock, wall[1] - wall[0]);
}

static void clock_runs_in_an_idle_context(void)
{
	double start = now();
	open_end(&b, 0);
	uint64_t khz = attributes().hca_core_clock, first = raw_clock(&b);
	for (uint64_t last = first; last - first < 100 * khz; usleep(1000)) {
		uint64_t next = raw_clock(&b);
		CHECK(next >= last && now() < start + PATIENCE);
		last = next;
	}
	CHECK(now() - start >= 0.1);
}

static struct ibv_dm *device_bytes(struct end *e, size_t size)
{
	return ibv_alloc_dm(e->ctx, &(struct ibv_alloc_dm_attr){.length = size});
}

static void device_memory(void)
{
	enum { SIZE = 20000, SKIP = 5000, LENT = 12000, ACCESS = IBV_ACCESS_ZERO_BASED | IBV_ACCESS_LOCAL_WRITE | REMOTE };
	pair(&a, &b);
	struct ibv_dm *neighbour = device_bytes(&b, 64), *dm = device_bytes(&b, SIZE);
	CHECK(neighbour && dm);
	CHECK(!ibv_reg_dm_mr(b.pd, dm, SKIP, SIZE - SKIP + 1, ACCESS) && errno == EINVAL);
	struct ibv_mr *mr = ibv_reg_dm_mr(b.pd, dm, SKIP, LENT, ACCESS);
	CHECK(mr);

	fill(b.buf, LENT, 1);
	EQUAL(ibv_memcpy_to_dm(dm, SKIP, b.buf, LENT), 0);
	EQUAL(remote(IBV_WR_RDMA_READ, 0, LENT, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(matching(a.buf, LENT, 1), LENT);
	fill(a.buf, LENT, 2);
	EQUAL(remote(IBV_WR_RDMA_WRITE, 0, LENT, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(ibv_memcpy_from_dm(b.buf, dm, 0, SIZE), 0);
	CHECK(matching(b.buf + SKIP, LENT, 2) == LENT && !b.buf[SKIP - 1] && !b.buf[SKIP + LENT]);
	fill(a.buf, LENT, 3);
	EQUAL(local(IBV_WR_RDMA_READ, 0, LENT, mr->lkey), IBV_WC_SUCCESS);
	memset(a.buf, 0, LENT);
	EQUAL(local(IBV_WR_RDMA_WRITE, 0, LENT, mr->lkey), IBV_WC_SUCCESS);
	EQUAL(matching(a.buf, LENT, 3), LENT);

	uint64_t word = 41;
	struct ibv_sge sge = piece(&a, 0, 8);
	EQUAL(ibv_memcpy_to_dm(dm, SKIP + 16, &word, 8), 0);
	a.peer.buf = 16;
	a.peer.rkey = mr->rkey;
	struct ibv_send_wr add = request(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, &sge);
	add.wr.atomic.compare_add = 1;
	EQUAL(perform(&a, add), IBV_WC_SUCCESS);
	EQUAL(ibv_memcpy_from_dm(&word, dm, SKIP + 16, 8), 0);
	CHECK(*(uint64_t *)a.buf == 41 && word == 42);

	EQUAL(remote(IBV_WR_RDMA_WRITE, (void *)1, LENT, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	CHECK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, b.pd, NULL, 0, 0) && errno == EINVAL);
	EQUAL(ibv_free_dm(dm), EBUSY);
	EQUAL(ibv_dereg_mr(mr), 0);
	EQUAL(ibv_free_dm(dm), 0);
}

static void device_memory_is_the_adapters(void)
{
	struct end same = {0};
	pair(&a, &b);
	open_end(&same, 1);
	size_t limit = attributes().max_dm_size;
	CHECK(!device_bytes(&b, limit + 1));
	struct ibv_dm *all = device_bytes(&b, limit);
	CHECK(all && !device_bytes(&same, 1) && device_bytes(&a, limit));
	EQUAL(ibv_free_dm(all), 0);

	struct ibv_dm **blocks = calloc(limit / 64, sizeof *blocks);
	for (uint32_t i = 0; i < limit / 64; i++)
		CHECK((blocks[i] = device_bytes(&same, 4)) && !ibv_memcpy_to_dm(blocks[i], 0, &i, 4));
	for (uint32_t i = 0, held; i < limit / 64; i++)
		CHECK(!ibv_memcpy_from_dm(&held, blocks[i], 0, 4) && held == i);
	CHECK(!device_bytes(&b, 1));
	EQUAL(ibv_close_device(same.ctx), 0);
	CHECK(device_bytes(&b, limit));
}

static void null_region(void)
{
	pair(&a, &b);
	struct ibv_mr *null = ibv_alloc_null_mr(b.pd);
	CHECK(null);
	for (uint32_t half = 8; half <= 4096; half *= 512) { /* in the CQE, and placed */
		struct ibv_sge halves[] = {{0, half, null->lkey}, piece(&b, 0, half)}, sent = piece(&a, 0, 2 * half);
		struct ibv_recv_wr wr = {.sg_list = halves, .num_sge = 2}, *bad;
		fill(a.buf + half, half, half);
		EQUAL(ibv_post_recv(b.qp, &wr, &bad), 0);
		EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sent)), IBV_WC_SUCCESS);
		EQUAL(completion(&b).byte_len, 2 * half);
		EQUAL(matching(b.buf, half, half), half);
	}
	fill(a.buf, 101, 1);
	EQUAL(local(IBV_WR_RDMA_WRITE, b.buf, 100, null->lkey), IBV_WC_SUCCESS);
	CHECK(!memcmp(a.buf, (uint8_t[100]){0}, 100) && a.buf[100]);
	EQUAL(remote(IBV_WR_RDMA_READ, b.buf, 100, null->lkey), IBV_WC_REM_ACCESS_ERR);
}

static void take_event(struct end *e)
{
	struct ibv_cq *cq;
	void *context;
	CHECK(readable(e->channel->fd, PATIENCE));
	EQUAL(ibv_get_cq_event(e->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
}

static int moderate(struct end *e, int count, int period)
{
	return ibv_modify_cq(e->cq, &(struct ibv_modify_cq_attr){IBV_CQ_ATTR_MODERATE, {count, period}});
}

static void moderation(void)
{
	pair(&a, &b);
	int period = attributes().cq_mod_caps.max_cq_period;
	EQUAL(moderate(&a, 4, period + 1), EINVAL);
	EQUAL(moderate(&a, 4, period), 0);
	EQUAL(ibv_req_notify_cq(a.cq, 0), 0);
	double start = now();
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, NULL)), IBV_WC_SUCCESS);
	take_event(&a);
	CHECK(now() - start >= period / 1e6);

	/* With the count reached, the event need not wait. On a busy machine it may be late all the same. */
	struct ibv_send_wr four[4];
	for (int i = 0; i < 4; i++) {
		four[i] = request(&a, IBV_WR_RDMA_WRITE, NULL);
		four[i].next = i < 3 ? &four[i + 1] : NULL;
	}
	for (double limit = now() + PATIENCE, took = 1; took >= period / 1e6;) {
		CHECK((start = now()) < limit);
		EQUAL(ibv_req_notify_cq(a.cq, 0), 0);
		post(&a, four[0]);
		take_event(&a);
		took = now() - start;
		for (int i = 0; i < 4; i++)
			EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	}
}

static void imported_context(void)
{
	pair(&a, &b);
	struct end first = b;
	struct ibv_dm *dm = device_bytes(&b, 8), *same_dm;
	CHECK(b.ctx = ibv_import_device(dup(first.ctx->cmd_fd)));
	CHECK(!ibv_import_pd(b.ctx, 99));
	CHECK(b.pd = ibv_import_pd(b.ctx, first.pd->handle));
	CHECK(b.mr = ibv_import_mr(b.pd, first.mr->handle));
	CHECK(b.mr->lkey == first.mr->lkey && b.mr->length == first.size);
	CHECK(b.cq = ibv_create_cq(b.ctx, 8, NULL, NULL, 0));
	CHECK(b.srq = ibv_create_srq(b.pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}}));
	check_reachable(b.mr, b.buf, 3000);

	char text[8];
	CHECK(same_dm = ibv_import_dm(b.ctx, dm->handle));
	CHECK(!ibv_memcpy_to_dm(dm, 0, "shared.", 8) && !ibv_memcpy_from_dm(text, same_dm, 0, 8) && !strcmp(text, "shared."));

	/* Each context hears of its own QPs. */
	EQUAL(remote(IBV_WR_RDMA_WRITE, b.buf, 8, 1), IBV_WC_REM_ACCESS_ERR);
	CHECK(await_event(&b, IBV_EVENT_QP_ACCESS_ERR).element.qp == b.qp);
	CHECK(!readable(first.ctx->async_fd, 0));

	ibv_unimport_mr(b.mr);
	EQUAL(ibv_close_device(b.ctx), 0);
	b = first;
	check_reachable(b.mr, b.buf, 3000);
}

static void thread_and_parent_domains(void)
{
	pair(&a, &b);
	struct ibv_parent_domain_init_attr init = {.pd = b.pd, .td = ibv_alloc_td(b.ctx, &(struct ibv_td_init_attr){0})};
	CHECK(init.td && (b.pd = ibv_alloc_parent_domain(b.ctx, &init)));
	check_reachable(b.mr, b.buf, 3000);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(explicit_paging), CASE(implicit_paging), CASE(advice), CASE(reregistration),
		CASE(refused_reregistration_changes_nothing), CASE(timestamps), CASE(clock_runs_in_an_idle_context),
		CASE(device_memory), CASE(device_memory_is_the_adapters), CASE(null_region), CASE(moderation),
		CASE(imported_context), CASE(thread_and_parent_domains),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
