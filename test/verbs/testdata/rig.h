/* What the verbs test programs share: an end of a connection, and checks that
 * stop the program with the line that failed. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(c) \
	((c) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", __FILE__, __LINE__, #c, errno), exit(1)))
#define EQUAL(got, want) equal(got, want, #got, __FILE__, __LINE__)
#define COUNT(a) (sizeof(a) / sizeof(*(a)))

static inline void equal(long long got, long long want, const char *what, const char *file, int line)
{
	if (got == want)
		return;
	fprintf(stderr, "%s:%d: %s is %lld, want %lld\n", file, line, what, got, want);
	exit(1);
}

enum {
	PATIENCE = 60, /* seconds to wait for what must happen */
	QKEY = 0x1234,
	GRH = 40,
	REMOTE = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
	ALL_ACCESS = IBV_ACCESS_LOCAL_WRITE | REMOTE | IBV_ACCESS_MW_BIND,
};

/* What a peer must know of an end. */
struct address {
	uint64_t buf;
	uint32_t rkey, qpn;
	uint16_t lid, alt_lid;
};

struct end {
	/* Settings; zero stands for a default. */
	enum ibv_qp_type type;
	enum ibv_mtu mtu;
	int depth, timeout, rnr_retry, alt_port, sl, pkey_index;
	size_t size;
	struct ibv_srq *srq;

	struct ibv_context *ctx;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	uint8_t *buf;
	struct address peer;
};

static inline double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static inline void *map(size_t size)
{
	void *p = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(p != MAP_FAILED);
	return p;
}

/* open_end gives e all but its QP, on the host's device number index. */
static inline void open_end(struct end *e, int index)
{
	int n;
	struct ibv_device **list = ibv_get_device_list(&n);
	CHECK(list && index < n);
	e->type = e->type ?: IBV_QPT_RC;
	e->mtu = e->mtu ?: IBV_MTU_1024;
	e->depth = e->depth ?: 63;
	e->size = e->size ?: 1 << 16;
	e->timeout = e->timeout ?: 14;
	e->rnr_retry = e->rnr_retry ?: 7;
	CHECK(e->ctx = ibv_open_device(list[index]));
	ibv_free_device_list(list);
	CHECK(e->pd = ibv_alloc_pd(e->ctx));
	CHECK(e->channel = ibv_create_comp_channel(e->ctx));
	CHECK(e->cq = ibv_create_cq(e->ctx, 2 * e->depth, e, e->channel, 0));
	e->buf = map(e->size);
	CHECK(e->mr = ibv_reg_mr(e->pd, e->buf, e->size, ALL_ACCESS));
}

/* is_connectx says that e uses the mlx5 provider, which lacks some features of the generic adapter and has others. */
static inline int is_connectx(struct end *e)
{
	struct ibv_device_attr attr;
	EQUAL(ibv_query_device(e->ctx, &attr), 0);
	return attr.fw_ver[1] != '.';
}

static inline void init_qp(struct end *e)
{
	struct ibv_qp_attr a = {.qp_state = IBV_QPS_INIT, .port_num = 1, .pkey_index = e->pkey_index,
				.qkey = QKEY, .qp_access_flags = REMOTE};
	int key = e->type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	EQUAL(ibv_modify_qp(e->qp, &a, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | key), 0);
}

static inline void create_qp(struct end *e)
{
	struct ibv_qp_init_attr init = {.qp_type = e->type, .send_cq = e->cq, .recv_cq = e->cq, .srq = e->srq,
					.cap = {e->depth, e->depth, 4, 4, 64}};
	CHECK(e->qp = ibv_create_qp(e->pd, &init));
	init_qp(e);
}

static inline uint16_t lid_of(struct end *e, int port)
{
	struct ibv_port_attr attr;
	EQUAL(ibv_query_port(e->ctx, port, &attr), 0);
	return attr.lid;
}

static inline struct address address_of(struct end *e)
{
	return (struct address){(uintptr_t)e->buf, e->mr->rkey, e->qp->qp_num, lid_of(e, 1),
				e->alt_port ? lid_of(e, e->alt_port) : 0};
}

/* connect_end takes e's QP to RTS. The first PSN is just short of the wrap. */
static inline void connect_end(struct end *e, struct address peer)
{
	struct ibv_qp_attr a = {
		.qp_state = IBV_QPS_RTR, .path_mtu = e->mtu, .dest_qp_num = peer.qpn,
		.rq_psn = 0xfffff0, .sq_psn = 0xfffff0, .max_dest_rd_atomic = 4, .max_rd_atomic = 4,
		.min_rnr_timer = 12, .timeout = e->timeout, .retry_cnt = 7, .rnr_retry = e->rnr_retry,
		.ah_attr = {.dlid = peer.lid, .port_num = 1, .sl = e->sl},
		.alt_ah_attr = {.dlid = peer.alt_lid, .port_num = e->alt_port},
		.alt_port_num = e->alt_port, .alt_timeout = e->timeout, .path_mig_state = IBV_MIG_REARM};
	int rtr = IBV_QP_STATE, rts = IBV_QP_STATE | IBV_QP_SQ_PSN;
	e->peer = peer;
	if (e->type == IBV_QPT_UD)
		CHECK(e->ah = ibv_create_ah(e->pd, &a.ah_attr));
	else
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (e->type == IBV_QPT_RC) {
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	}
	if (e->alt_port)
		rts |= IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;
	EQUAL(ibv_modify_qp(e->qp, &a, rtr), 0);
	a.qp_state = IBV_QPS_RTS;
	EQUAL(ibv_modify_qp(e->qp, &a, rts), 0);
}

/* join gives two open ends new QPs, connected to each other. */
static inline void join(struct end *a, struct end *b)
{
	create_qp(a);
	create_qp(b);
	connect_end(a, address_of(b));
	connect_end(b, address_of(a));
}

/* pair connects the host's first two devices, so that one process holds both
 * ends of traffic that crosses the fabric. */
static inline void pair(struct end *a, struct end *b)
{
	open_end(a, 0);
	open_end(b, 1);
	join(a, b);
}

static inline struct ibv_sge piece(struct end *e, size_t offset, uint32_t length)
{
	return (struct ibv_sge){(uintptr_t)e->buf + offset, length, e->mr->lkey};
}

/* request describes a signalled operation on sge and the start of the peer's buffer. */
static inline struct ibv_send_wr request(struct end *e, enum ibv_wr_opcode op, struct ibv_sge *sge)
{
	struct ibv_send_wr wr = {.opcode = op, .sg_list = sge, .num_sge = sge && sge->length,
				 .send_flags = IBV_SEND_SIGNALED};
	if (e->type == IBV_QPT_UD) {
		wr.wr.ud.ah = e->ah;
		wr.wr.ud.remote_qpn = e->peer.qpn;
		wr.wr.ud.remote_qkey = QKEY;
	} else if (op == IBV_WR_ATOMIC_FETCH_AND_ADD || op == IBV_WR_ATOMIC_CMP_AND_SWP) {
		wr.wr.atomic.remote_addr = e->peer.buf;
		wr.wr.atomic.rkey = e->peer.rkey;
	} else {
		wr.wr.rdma.remote_addr = e->peer.buf;
		wr.wr.rdma.rkey = e->peer.rkey;
	}
	return wr;
}

static inline void post(struct end *e, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;
	EQUAL(ibv_post_send(e->qp, &wr, &bad), 0);
}

static inline void post_recv(struct end *e, uint64_t id, struct ibv_sge sge)
{
	struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1}, *bad;
	EQUAL(e->srq ? ibv_post_srq_recv(e->srq, &wr, &bad) : ibv_post_recv(e->qp, &wr, &bad), 0);
}

static inline struct ibv_wc completion(struct end *e)
{
	struct ibv_wc wc;
	for (double limit = now() + PATIENCE; ibv_poll_cq(e->cq, 1, &wc) == 0; sched_yield())
		CHECK(now() < limit);
	return wc;
}

/* perform posts wr and returns the status of the next completion. */
static inline int perform(struct end *e, struct ibv_send_wr wr)
{
	post(e, wr);
	return completion(e).status;
}

static inline int readable(int fd, int seconds)
{
	return poll(&(struct pollfd){fd, POLLIN, 0}, 1, seconds * 1000) == 1;
}

/* await_event passes over other asynchronous events until one of this type comes. */
static inline struct ibv_async_event await_event(struct end *e, enum ibv_event_type type)
{
	struct ibv_async_event event;
	do {
		CHECK(readable(e->ctx->async_fd, PATIENCE));
		EQUAL(ibv_get_async_event(e->ctx, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
	return event;
}

static inline struct ibv_qp_attr query(struct end *e)
{
	struct ibv_qp_attr attr;
	struct ibv_qp_init_attr init;
	EQUAL(ibv_query_qp(e->qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PATH_MIG_STATE, &init), 0);
	return attr;
}

static inline void move_to(struct end *e, enum ibv_qp_state state)
{
	EQUAL(ibv_modify_qp(e->qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE), 0);
}

/* The pattern differs by place and by seed, and holds no zero. */
static inline uint8_t pattern(size_t i, unsigned seed)
{
	return (uint32_t)((i + seed * 7919u) * 2654435761u) >> 24 | 1;
}

static inline void fill(uint8_t *p, size_t n, unsigned seed)
{
	for (size_t i = 0; i < n; i++)
		p[i] = pattern(i, seed);
}

/* matching returns how many of the n bytes at p follow the pattern before one differs. */
static inline size_t matching(const uint8_t *p, size_t n, unsigned seed)
{
	size_t i = 0;
	while (i < n && p[i] == pattern(i, seed))
		i++;
	return i;
}

struct test_case {
	const char *name;
	void (*run)(void);
};
#define CASE(f) {#f, f}

/* run_cases runs the case that the argument names, or lists them all. */
static inline int run_cases(int argc, char **argv, const struct test_case *cases, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		if (argc < 2) {
			puts(cases[i].name);
		} else if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return argc < 2 ? 0 : 2;
}
