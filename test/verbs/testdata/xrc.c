/* XRC between the host's two devices. Domains are named by files in the working directory. */
#include "rig.h"

/* A process has an XRC SRQ on the second device, and may have a handle of the receive QP. */
struct process {
	struct end end;
	struct ibv_xrcd *xrcd;
};

/* What a sender must know of a process. */
struct target {
	uint64_t buf;
	uint32_t rkey, srqn;
};

static int new_file(void)
{
	char name[] = "xrcd-XXXXXX";
	int fd = mkstemp(name);
	CHECK(fd >= 0 && unlink(name) == 0);
	return fd;
}

static struct ibv_xrcd *open_domain(struct end *e, int fd, int flags)
{
	return ibv_open_xrcd(e->ctx, &(struct ibv_xrcd_init_attr){IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, flags});
}

static struct target start_process(struct process *p, int fd)
{
	open_end(&p->end, 1);
	CHECK(p->xrcd = open_domain(&p->end, fd, O_CREAT));
	struct ibv_srq_init_attr_ex init = {
		.attr = {p->end.depth, 1}, .srq_type = IBV_SRQT_XRC, .pd = p->end.pd, .xrcd = p->xrcd, .cq = p->end.cq,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ};
	struct target t = {(uintptr_t)p->end.buf, p->end.mr->rkey};
	CHECK(p->end.srq = ibv_create_srq_ex(p->end.ctx, &init));
	EQUAL(ibv_get_srq_num(p->end.srq, &t.srqn), 0);
	return t;
}

static struct ibv_qp *open_qp(struct process *p, uint32_t qpn)
{
	return ibv_open_qp(p->end.ctx, &(struct ibv_qp_open_attr){
		.qp_num = qpn, .xrcd = p->xrcd, .qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE});
}

/* connect_to gives p a receive QP, and opens s as its sender. Both take an RC QP's attributes. */
static void connect_to(struct end *s, struct process *p)
{
	open_end(s, 0);
	struct ibv_qp_init_attr_ex send = {.qp_type = IBV_QPT_XRC_SEND, .send_cq = s->cq, .cap = {s->depth, 0, 1, 0, 64},
					   .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = s->pd};
	struct ibv_qp_init_attr_ex receive = {.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = p->xrcd};
	CHECK(s->qp = ibv_create_qp_ex(s->ctx, &send));
	CHECK(p->end.qp = ibv_create_qp_ex(p->end.ctx, &receive));
	init_qp(s);
	init_qp(&p->end);
	connect_end(s, address_of(&p->end));
	connect_end(&p->end, address_of(s));
}

/* to describes an operation on sge, and on the target's buffer at an offset. */
static struct ibv_send_wr to(struct end *s, struct target t, size_t offset, enum ibv_wr_opcode op, struct ibv_sge *sge)
{
	s->peer.buf = t.buf + offset;
	s->peer.rkey = t.rkey;
	struct ibv_send_wr wr = request(s, op, sge);
	wr.qp_type.xrc.remote_srqn = t.srqn;
	return wr;
}

#define PUT(fd, value) EQUAL(write(fd, &(value), sizeof(value)), sizeof(value))
#define GET(fd, value) EQUAL(read(fd, &(value), sizeof(value)), sizeof(value))

static void reap(void)
{
	int status;
	CHECK(wait(&status) > 0);
	EQUAL(status, 0);
}

enum { PROCESSES = 3, ROUNDS = 12, SLOT = 5000, WRITTEN = ROUNDS * SLOT, COUNTER = 65528 };

static uint32_t length_of(int round) { return 1 + round * round * 41; }

static void receive_rounds(int file, int index, int report)
{
	struct process p = {0};
	struct target t = start_process(&p, file);
	PUT(report, t);
	for (int round = 0; round < ROUNDS; round++) {
		/* One receive at a time, so that the sender may find none. */
		post_recv(&p.end, round, piece(&p.end, round * SLOT, SLOT));
		struct ibv_wc wc = completion(&p.end);
		EQUAL(wc.status, IBV_WC_SUCCESS);
		EQUAL(wc.wr_id, round);
		EQUAL(wc.src_qp, t.srqn);
		EQUAL(wc.byte_len, length_of(round));
		EQUAL(matching(p.end.buf + round * SLOT, wc.byte_len, index + round), wc.byte_len);
		CHECK(open_qp(&p, wc.qp_num));
	}
	/* The region must last until the sender has all its responses. */
	post_recv(&p.end, 0, piece(&p.end, 0, 1));
	EQUAL(completion(&p.end).opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	EQUAL(*(uint64_t *)(p.end.buf + COUNTER), ROUNDS);
	EQUAL(matching(p.end.buf + WRITTEN, length_of(ROUNDS - 1), index + ROUNDS - 1), length_of(ROUNDS - 1));
	exit(0);
}

static void one_connection_reaches_three_processes(void)
{
	int file = new_file(), reports[2];
	struct target targets[PROCESSES];
	CHECK(pipe(reports) == 0);
	for (int i = 0; i < PROCESSES; i++) {
		if (fork() == 0)
			receive_rounds(file, i, reports[1]);
		GET(reports[0], targets[i]);
	}
	struct process owner = {0};
	struct end s = {.timeout = 10};
	start_process(&owner, file);
	connect_to(&s, &owner);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < PROCESSES; i++) {
			uint32_t n = length_of(round);
			struct ibv_sge out = piece(&s, 0, n), back = piece(&s, SLOT, n), old = piece(&s, COUNTER, 8);
			struct ibv_send_wr add = to(&s, targets[i], COUNTER, IBV_WR_ATOMIC_FETCH_AND_ADD, &old);
			struct ibv_send_wr send = to(&s, targets[i], 0, IBV_WR_SEND, &out);
			add.wr.atomic.compare_add = 1;
			send.send_flags |= n <= 64 ? IBV_SEND_INLINE : 0;
			fill(s.buf, n, i + round);
			post(&s, to(&s, targets[i], WRITTEN, IBV_WR_RDMA_WRITE, &out));
			post(&s, to(&s, targets[i], WRITTEN, IBV_WR_RDMA_READ, &back));
			post(&s, add);
			post(&s, send);
			for (int done = 0; done < 4; done++)
				EQUAL(completion(&s).status, IBV_WC_SUCCESS);
			EQUAL(matching(s.buf + SLOT, n, i + round), n);
			EQUAL(*(uint64_t *)(s.buf + COUNTER), round);
		}
	}
	for (int i = 0; i < PROCESSES; i++) {
		EQUAL(perform(&s, to(&s, targets[i], 0, IBV_WR_RDMA_WRITE_WITH_IMM, NULL)), IBV_WC_SUCCESS);
		reap();
	}
}

static void a_file_names_a_domain(void)
{
	struct end a = {0}, b = {0}, other_device = {0};
	struct ibv_device_attr device;
	int file = new_file();
	open_end(&a, 1);
	open_end(&b, 1);
	open_end(&other_device, 0);
	CHECK(ibv_query_device(a.ctx, &device) == 0 && device.device_cap_flags & IBV_DEVICE_XRC);
	CHECK(!open_domain(&a, 999, O_CREAT) && errno == EBADF);
	CHECK(!open_domain(&a, file, 0) && errno == EAGAIN);
	struct ibv_xrcd *first = open_domain(&a, file, O_CREAT | O_EXCL), *second = open_domain(&b, dup(file), 0);
	CHECK(first && second);
	CHECK(!open_domain(&b, file, O_CREAT | O_EXCL) && errno == EINVAL);
	CHECK(!open_domain(&other_device, file, 0) && errno == EAGAIN);
	EQUAL(ibv_close_xrcd(first), 0);
	CHECK(!open_domain(&a, file, O_CREAT | O_EXCL) && errno == EINVAL);
	EQUAL(ibv_close_xrcd(second), 0);
	CHECK(!open_domain(&a, file, 0) && errno == EAGAIN);

	/* A file system may give a deleted file's inode number to the next file. */
	CHECK(open_domain(&a, file, O_CREAT));
	for (int i = 0; i < 8; i++) {
		CHECK(open_domain(&a, file = new_file(), O_CREAT | O_EXCL));
		close(file);
	}
}

/* The mlx5 provider crashes in ibv_destroy_qp of a QP from ibv_open_qp, so such a handle ends with its context. */
static void a_receive_qp_ends_with_its_last_handle(void)
{
	struct process creator = {0}, heir = {0}, stranger = {0};
	struct end s = {0};
	int file = new_file();
	start_process(&creator, file);
	start_process(&stranger, -1);
	struct target t = start_process(&heir, file);
	connect_to(&s, &creator);
	uint32_t qpn = creator.end.qp->qp_num;
	CHECK(!open_qp(&stranger, qpn) && errno == EINVAL);
	CHECK(heir.end.qp = open_qp(&heir, qpn));
	EQUAL(query(&heir.end).qp_state, IBV_QPS_RTS);

	EQUAL(ibv_destroy_cq(creator.end.cq), EBUSY);
	EQUAL(ibv_destroy_srq(creator.end.srq), 0);
	EQUAL(ibv_close_xrcd(creator.xrcd), EBUSY);
	EQUAL(ibv_destroy_qp(creator.end.qp), 0);
	EQUAL(ibv_close_xrcd(creator.xrcd), 0);
	EQUAL(ibv_destroy_cq(creator.end.cq), 0);

	post_recv(&heir.end, 0, piece(&heir.end, 0, 1));
	EQUAL(perform(&s, to(&s, t, 0, IBV_WR_SEND, NULL)), IBV_WC_SUCCESS);
	EQUAL(completion(&heir.end).qp_num, qpn);

	CHECK(creator.xrcd = open_domain(&creator.end, file, 0));
	EQUAL(ibv_close_device(heir.end.ctx), 0);
	CHECK(!open_qp(&creator, qpn) && errno == EINVAL);
}

static void a_domain_violation_tells_each_handle(void)
{
	struct process a = {0}, b = {0}, stranger = {0};
	struct end s = {0};
	int file = new_file();
	start_process(&a, file);
	start_process(&b, file);
	struct target outside = start_process(&stranger, -1);
	connect_to(&s, &a);
	CHECK(b.end.qp = open_qp(&b, a.end.qp->qp_num));
	post_recv(&stranger.end, 0, piece(&stranger.end, 0, 1));
	EQUAL(perform(&s, to(&s, outside, 0, IBV_WR_SEND, NULL)), IBV_WC_REM_INV_REQ_ERR);
	CHECK(await_event(&a.end, IBV_EVENT_QP_ACCESS_ERR).element.qp == a.end.qp);
	CHECK(await_event(&b.end, IBV_EVENT_QP_ACCESS_ERR).element.qp == b.end.qp);
	EQUAL(query(&b.end).qp_state, IBV_QPS_ERR);
	EQUAL(ibv_poll_cq(stranger.end.cq, 1, &(struct ibv_wc){0}), 0);
	EQUAL(ibv_destroy_qp(a.end.qp), 0);
}

static void srq_limit_and_a_short_receive(void)
{
	struct process p = {0};
	struct end s = {0};
	struct target t = start_process(&p, -1);
	connect_to(&s, &p);
	struct ibv_sge eight = piece(&s, 0, 8);
	post_recv(&p.end, 1, piece(&p.end, 0, 8));
	post_recv(&p.end, 2, piece(&p.end, 0, 4));
	EQUAL(ibv_modify_srq(p.end.srq, &(struct ibv_srq_attr){.srq_limit = 2}, IBV_SRQ_LIMIT), 0);
	EQUAL(perform(&s, to(&s, t, 0, IBV_WR_SEND, &eight)), IBV_WC_SUCCESS);
	CHECK(await_event(&p.end, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq == p.end.srq);
	EQUAL(perform(&s, to(&s, t, 0, IBV_WR_SEND, &eight)), IBV_WC_REM_INV_REQ_ERR);
	EQUAL(completion(&p.end).wr_id, 1);
	struct ibv_wc wc = completion(&p.end);
	CHECK(wc.wr_id == 2 && wc.status == IBV_WC_LOC_LEN_ERR);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(one_connection_reaches_three_processes), CASE(a_file_names_a_domain), CASE(a_receive_qp_ends_with_its_last_handle),
		CASE(a_domain_violation_tells_each_handle), CASE(srq_limit_and_a_short_receive),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
