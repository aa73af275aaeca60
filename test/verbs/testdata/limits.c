/* limits NAME [NUMBER]: goes up to one of the limits in docs/limits.md, and prints how far it got. */
#include "rig.h"

static struct end a, b;
static size_t number;

static void stopped(int count)
{
	printf("%d, then %s\n", count, strerrorname_np(errno));
}

static void reported(void)
{
	struct ibv_device_attr_ex x;
	struct ibv_port_attr p;
	struct ibv_device_attr *d = &x.orig_attr;
	open_end(&a, 0);
	EQUAL(ibv_query_device_ex(a.ctx, NULL, &x), 0);
	EQUAL(ibv_query_port(a.ctx, 1, &p), 0);
#define SHOW(in, field) printf("\"" #field "\": %lu, ", (unsigned long)(in).field)
	printf("{");
	SHOW(*d, max_qp), SHOW(*d, max_cq), SHOW(*d, max_mr), SHOW(*d, max_mw), SHOW(*d, max_ah), SHOW(*d, max_pd), SHOW(*d, max_srq);
	SHOW(*d, max_qp_wr), SHOW(*d, max_srq_wr), SHOW(*d, max_sge), SHOW(*d, max_cqe), SHOW(*d, max_qp_rd_atom);
	SHOW(*d, max_mcast_grp), SHOW(*d, max_mcast_qp_attach), SHOW(p, max_msg_sz), SHOW(p, pkey_tbl_len), SHOW(p, gid_tbl_len);
	SHOW(x.cq_mod_caps, max_cq_count), SHOW(x.cq_mod_caps, max_cq_period);
	printf("\"max_dm_size\": %lu}\n", (unsigned long)x.max_dm_size);
}

static struct ibv_qp *small_qp(uint32_t inline_bytes)
{
	struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC, .send_cq = a.cq, .recv_cq = a.cq, .cap = {1, 1, 1, 1, inline_bytes}};
	return ibv_create_qp(a.pd, &init);
}

/* Each of these tries ever more of something, until that fails. */
#define UNTIL_FAILURE(name, call) \
	static void name(void) \
	{ \
		int n = 0; \
		for (open_end(&a, 0); call;) \
			n++; \
		stopped(n); \
	}
UNTIL_FAILURE(qps, small_qp(0))
UNTIL_FAILURE(inline_bytes, small_qp(n + 1))
UNTIL_FAILURE(channels, ibv_create_comp_channel(a.ctx))
UNTIL_FAILURE(large_cqs, ibv_create_cq(a.ctx, 1 << 20, NULL, NULL, 0))
UNTIL_FAILURE(device_pieces, ibv_alloc_dm(a.ctx, &(struct ibv_alloc_dm_attr){.length = number}))
UNTIL_FAILURE(device_alignments, ibv_alloc_dm(a.ctx, &(struct ibv_alloc_dm_attr){.length = 1, .log_align_req = n + 1}))

/* One process has room for only so many devices, so each starts the next. */
static void devices(void)
{
	enum { EACH = 100 };
	for (int n = 0;; n++) {
		if (n % EACH == 0 && n > 0) {
			if (fork() != 0)
				exit(wait(NULL) < 0);
			closefrom(STDERR_FILENO + 1);
		}
		if (open("/dev/infiniband/uverbs0", O_RDWR) < 0)
			return stopped(n);
	}
}

/* Each small queue is a mapping of one page. Linux joins two that happen to lie side by side, so this counts pages. */
static int count_mappings(void)
{
	unsigned long bytes = 0, start, end;
	char line[4096];
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof line, maps))
		if (strstr(line, "memfd:") && sscanf(line, "%lx-%lx", &start, &end) == 2)
			bytes += end - start;
	fclose(maps);
	return bytes / getpagesize();
}

static void mappings(void)
{
	open_end(&a, 0);
	int before = count_mappings();
	CHECK(ibv_create_cq(a.ctx, 1, NULL, NULL, 0));
	EQUAL(count_mappings() - before, 1);
	CHECK(ibv_create_srq(a.pd, &(struct ibv_srq_init_attr){.attr = {1, 1, 0}}));
	EQUAL(count_mappings() - before, 2);
	CHECK(small_qp(0));
	EQUAL(count_mappings() - before, 4);
}

/* replace lends b's memory to a, and then maps other memory over it. Its last byte was 7. */
static void replace(size_t size)
{
	uint8_t *p = map(size);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, p, size, ALL_ACCESS);
	CHECK(mr);
	p[size - 1] = 7;
	CHECK(mmap(p, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == p);
	a.peer.buf = (uintptr_t)p + size - 1;
	a.peer.rkey = mr->rkey;
}

static void unmapped(void)
{
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 1);
	replace(number);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_READ, &sge)), IBV_WC_SUCCESS);
	EQUAL(*a.buf, 7);
	replace(getpagesize());
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_READ, &sge)), IBV_WC_REM_ACCESS_ERR);
}

static void unread_events(void)
{
	struct ibv_cq *cq;
	void *context;
	int n = 0;
	pair(&a, &b);
	for (size_t i = 0; i < number; i++) {
		EQUAL(ibv_req_notify_cq(a.cq, 0), 0);
		EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, NULL)), IBV_WC_SUCCESS);
	}
	query(&a); /* waits until the fabric has dealt with the last event */
	CHECK(fcntl(a.channel->fd, F_SETFL, O_NONBLOCK) == 0);
	while (ibv_get_cq_event(a.channel, &cq, &context) == 0)
		n++;
	stopped(n);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(reported), CASE(qps), CASE(inline_bytes), CASE(channels), CASE(large_cqs), CASE(device_pieces),
		CASE(device_alignments), CASE(devices), CASE(mappings), CASE(unmapped), CASE(unread_events),
	};
	if (argc > 2)
		number = strtoull(argv[2], NULL, 10);
	return run_cases(argc, argv, cases, COUNT(cases));
}
