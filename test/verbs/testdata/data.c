/* Moving data: sizes, memory windows, fences, datagrams, threads and fork. */
#include "rig.h"
#include <pthread.h>

static void one_size(struct end *a, struct end *b, enum ibv_wr_opcode op, uint32_t size)
{
	static unsigned seed;
	struct end *from = op == IBV_WR_RDMA_READ ? b : a, *to = from == a ? b : a;
	int skip = a->type == IBV_QPT_UD ? GRH : 0, received = op != IBV_WR_RDMA_READ && op != IBV_WR_RDMA_WRITE;
	struct ibv_sge sge = piece(a, 0, size);
	struct ibv_send_wr wr = request(a, op, &sge);
	wr.imm_data = htonl(++seed);
	fill(from->buf, size + 1, seed);
	memset(to->buf, 0, skip + size + 1);
	if (received)
		post_recv(b, seed, piece(b, 0, b->size));
	EQUAL(perform(a, wr), IBV_WC_SUCCESS);
	if (received) {
		struct ibv_wc wc = completion(b);
		EQUAL(wc.status, IBV_WC_SUCCESS);
		EQUAL(wc.wr_id, seed);
		EQUAL(wc.byte_len, skip + size);
		EQUAL(wc.wc_flags & IBV_WC_WITH_IMM ? ntohl(wc.imm_data) : 0, op == IBV_WR_SEND ? 0 : seed);
	}
	EQUAL(matching(to->buf + skip, size + 1, seed), size);
}

static void sizes_round_each_mtu(void)
{
	struct end a = {0}, b = {0};
	open_end(&a, 0);
	open_end(&b, 1);
	for (a.type = IBV_QPT_RC; a.type <= IBV_QPT_UD; a.type++) {
		for (a.mtu = IBV_MTU_256; a.mtu <= IBV_MTU_4096; a.mtu++) {
			uint32_t mtu = 128 << a.mtu, sizes[] = {0, 1, mtu - 1, mtu, mtu + 1, 2 * mtu + 1};
			b.type = a.type, b.mtu = a.mtu;
			join(&a, &b);
			for (size_t i = 0; i < COUNT(sizes) && (a.type != IBV_QPT_UD || sizes[i] <= mtu); i++) {
				one_size(&a, &b, IBV_WR_SEND, sizes[i]);
				one_size(&a, &b, IBV_WR_SEND_WITH_IMM, sizes[i]);
				if (a.type != IBV_QPT_UD)
					one_size(&a, &b, IBV_WR_RDMA_WRITE_WITH_IMM, sizes[i]);
				if (a.type != IBV_QPT_RC)
					continue;
				one_size(&a, &b, IBV_WR_RDMA_WRITE, sizes[i]);
				one_size(&a, &b, IBV_WR_RDMA_READ, sizes[i]);
			}
		}
	}
}

enum { WATCHED = 1 << 20, WATCHED_ROUNDS = 50 };

static void *watch_last_byte(void *arg)
{
	struct end *b = arg;
	for (unsigned round = 1; round <= WATCHED_ROUNDS; round++) {
		while (!__atomic_load_n(&b->buf[WATCHED - 1], __ATOMIC_ACQUIRE))
			;
		for (size_t i = WATCHED; i--;)
			EQUAL(b->buf[i], round);
		__atomic_store_n(&b->buf[WATCHED - 1], 0, __ATOMIC_RELEASE);
		post(b, request(b, IBV_WR_SEND, NULL));
		completion(b);
	}
	return NULL;
}

static void last_byte_shows_last(void)
{
	struct end a = {.size = WATCHED}, b = a;
	pthread_t watcher;
	pair(&a, &b);
	struct ibv_sge all = piece(&a, 0, WATCHED);
	pthread_create(&watcher, NULL, watch_last_byte, &b);
	for (unsigned round = 1; round <= WATCHED_ROUNDS; round++) {
		memset(a.buf, round, WATCHED);
		post_recv(&a, 0, piece(&a, 0, 0));
		EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &all)), IBV_WC_SUCCESS);
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	}
	pthread_join(watcher, NULL);
}

static void gather_scatter_and_inline(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge from[] = {piece(&a, 100, 3), piece(&a, 0, 2), piece(&a, 200, 5)};
	struct ibv_sge to[] = {piece(&b, 6, 4), piece(&b, 0, 6)};
	memcpy(a.buf + 100, "abc", 3), memcpy(a.buf, "de", 2), memcpy(a.buf + 200, "fghij", 5);
	for (int flags = 0; flags <= IBV_SEND_INLINE; flags += IBV_SEND_INLINE) {
		struct ibv_recv_wr recv = {.sg_list = to, .num_sge = COUNT(to)}, *bad;
		struct ibv_send_wr wr = request(&a, IBV_WR_SEND, from);
		wr.num_sge = COUNT(from);
		wr.send_flags |= flags;
		memset(b.buf, 0, 16);
		EQUAL(ibv_post_recv(b.qp, &recv, &bad), 0);
		EQUAL(perform(&a, wr), IBV_WC_SUCCESS);
		EQUAL(completion(&b).byte_len, 10);
		CHECK(!strcmp((char *)b.buf, "efghijabcd"));
	}
}

static void extended_posting(void)
{
	struct end a = {0}, b = {0};
	open_end(&a, 0);
	open_end(&b, 1);
	int has_atomic_write = !is_connectx(&a);
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC, .send_cq = a.cq, .recv_cq = a.cq, .cap = {8, 0, 2, 0, 64}, .pd = a.pd, .sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | (has_atomic_write ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0)};
	CHECK(a.qp = ibv_create_qp_ex(a.ctx, &init));
	init_qp(&a);
	create_qp(&b);
	connect_end(&a, address_of(&b));
	connect_end(&b, address_of(&a));

	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);
	struct ibv_sge list[] = {piece(&a, 0, 1), piece(&a, 1, 7)};
	memcpy(a.buf, "a list, ", 8);
	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, a.peer.rkey, a.peer.buf);
	ibv_wr_set_sge_list(qp, COUNT(list), list);
	ibv_wr_rdma_write(qp, a.peer.rkey, a.peer.buf + 8);
	ibv_wr_set_inline_data(qp, "inline, ", 8);
	if (has_atomic_write) {
		ibv_wr_atomic_write(qp, a.peer.rkey, a.peer.buf + 16, "at once.");
	} else {
		ibv_wr_rdma_write(qp, a.peer.rkey, a.peer.buf + 16);
		ibv_wr_set_inline_data_list(qp, 2, (struct ibv_data_buf[]){{"at ", 3}, {"once.", 5}});
	}
	EQUAL(ibv_wr_complete(qp), 0);
	for (int i = 0; i < 3; i++)
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	CHECK(!strcmp((char *)b.buf, "a list, inline, at once."));
}

static uint64_t atomic(struct end *a, enum ibv_wr_opcode op, uint64_t compare_add, uint64_t swap)
{
	struct ibv_sge old = piece(a, 0, 8);
	struct ibv_send_wr wr = request(a, op, &old);
	wr.wr.atomic.compare_add = compare_add;
	wr.wr.atomic.swap = swap;
	EQUAL(perform(a, wr), IBV_WC_SUCCESS);
	return *(uint64_t *)a->buf;
}

static void atomics_in_host_order(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	*(uint64_t *)b.buf = 0x01020304050607ff;
	EQUAL(atomic(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0), 0x01020304050607ff);
	EQUAL(atomic(&a, IBV_WR_ATOMIC_CMP_AND_SWP, 5, 6), 0x0102030405060800);
	EQUAL(atomic(&a, IBV_WR_ATOMIC_CMP_AND_SWP, 0x0102030405060800, 9), 0x0102030405060800);
	EQUAL(*(uint64_t *)b.buf, 9);
}

static int write_with(struct end *a, uint32_t rkey, size_t offset)
{
	struct ibv_sge sge = piece(a, 0, 8);
	struct ibv_send_wr wr = request(a, IBV_WR_RDMA_WRITE, &sge);
	wr.wr.rdma.rkey = rkey;
	wr.wr.rdma.remote_addr += offset;
	return perform(a, wr);
}

static void stale_key_after_many_registrations(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	for (int i = getenv("SOFTIB_LONG") ? 70000 : 1000; i > 0; i--) {
		EQUAL(ibv_dereg_mr(b.mr), 0);
		CHECK(b.mr = ibv_reg_mr(b.pd, b.buf, b.size, ALL_ACCESS));
	}
	uint32_t stale = a.peer.rkey;
	a.peer.rkey = b.mr->rkey;
	EQUAL(atomic(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0), 0);
	EQUAL(write_with(&a, b.mr->rkey, 0), IBV_WC_SUCCESS);
	EQUAL(write_with(&a, stale, 0), IBV_WC_REM_ACCESS_ERR);
}

static void window_type_1(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {.send_flags = IBV_SEND_SIGNALED,
				   .bind_info = {b.mr, (uintptr_t)b.buf + 64, 64, IBV_ACCESS_REMOTE_WRITE}};
	CHECK(mw);
	EQUAL(ibv_bind_mw(b.qp, mw, &bind), 0);
	EQUAL(completion(&b).opcode, IBV_WC_BIND_MW);
	EQUAL(ibv_dereg_mr(b.mr), EBUSY);
	EQUAL(write_with(&a, mw->rkey, 120), IBV_WC_SUCCESS);
	EQUAL(write_with(&a, mw->rkey, 121), IBV_WC_REM_ACCESS_ERR);
	EQUAL(await_event(&b, IBV_EVENT_QP_ACCESS_ERR).element.qp == b.qp, 1);
}

static void window_type_2_with_each_key(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_2);
	CHECK(mw);
	for (uint32_t key = 0; key < 256; key++) {
		struct ibv_send_wr bind = {.opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED,
					   .bind_mw = {mw, (mw->rkey & ~0xff) | key,
						       {b.mr, (uintptr_t)b.buf, 64, IBV_ACCESS_REMOTE_WRITE}}};
		EQUAL(perform(&b, bind), IBV_WC_SUCCESS);
		mw->rkey = bind.bind_mw.rkey;
		EQUAL(write_with(&a, mw->rkey, 0), IBV_WC_SUCCESS);
		struct ibv_send_wr end = request(&a, key % 2 ? IBV_WR_SEND_WITH_INV : IBV_WR_LOCAL_INV, NULL);
		end.invalidate_rkey = mw->rkey;
		if (end.opcode == IBV_WR_LOCAL_INV) {
			EQUAL(perform(&b, end), IBV_WC_SUCCESS);
			continue;
		}
		post_recv(&b, 0, piece(&b, 0, 0));
		EQUAL(perform(&a, end), IBV_WC_SUCCESS);
		struct ibv_wc wc = completion(&b);
		EQUAL(wc.wc_flags & IBV_WC_WITH_INV ? wc.invalidated_rkey : 0, mw->rkey);
	}
	EQUAL(write_with(&a, mw->rkey, 0), IBV_WC_REM_ACCESS_ERR);
}

static void fence_waits_for_read(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 8192);
	struct ibv_send_wr read = request(&a, IBV_WR_RDMA_READ, &sge), write = request(&a, IBV_WR_RDMA_WRITE, &sge);
	read.next = &write;
	write.send_flags |= IBV_SEND_FENCE;
	write.wr.rdma.remote_addr += sge.length;
	fill(b.buf, sge.length, 1);
	EQUAL(perform(&a, read), IBV_WC_SUCCESS);
	EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	EQUAL(matching(b.buf + sge.length, sge.length, 1), sge.length);
}

static void wrong_qkey_is_dropped_and_counted(void)
{
	struct end a = {.type = IBV_QPT_UD}, b = a;
	struct ibv_port_attr before, after;
	pair(&a, &b);
	EQUAL(ibv_query_port(b.ctx, 1, &before), 0);
	struct ibv_send_wr wr = request(&a, IBV_WR_SEND_WITH_IMM, NULL);
	post_recv(&b, 0, piece(&b, 0, GRH));
	for (int wrong = 1; wrong >= 0; wrong--) {
		wr.wr.ud.remote_qkey = QKEY + wrong;
		wr.imm_data = wrong;
		EQUAL(perform(&a, wr), IBV_WC_SUCCESS);
	}
	struct ibv_wc wc = completion(&b);
	EQUAL(wc.imm_data, 0);
	EQUAL(wc.src_qp, a.qp->qp_num);
	EQUAL(wc.slid, lid_of(&a, 1));
	EQUAL(ibv_query_port(b.ctx, 1, &after), 0);
	EQUAL(after.qkey_viol_cntr - before.qkey_viol_cntr, 1);
}

/* A group needs no switch, and so no join, between QPs of one port. */
static void multicast_reaches_attached_qps(void)
{
	enum { MLID = 0xc123, EVERY_QP = 0xffffff };
	struct end a = {.type = IBV_QPT_UD}, b = a;
	union ibv_gid group = {.raw = {0xff, 0x12, [15] = 1}};
	struct ibv_wc wc;
	open_end(&a, 0);
	open_end(&b, 0);
	join(&a, &b);
	CHECK(a.ah = ibv_create_ah(a.pd, &(struct ibv_ah_attr){.grh.dgid = group, .dlid = MLID, .is_global = 1, .port_num = 1}));
	a.peer.qpn = EVERY_QP;
	EQUAL(ibv_attach_mcast(b.qp, &group, MLID), 0);
	EQUAL(ibv_destroy_qp(b.qp), EBUSY);
	one_size(&a, &b, IBV_WR_SEND, 100);
	CHECK(!memcmp(&((struct ibv_grh *)b.buf)->dgid, &group, sizeof(group)));
	EQUAL(ibv_detach_mcast(b.qp, &group, MLID), 0);
	post_recv(&b, 0, piece(&b, 0, GRH));
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, NULL)), IBV_WC_SUCCESS);
	EQUAL(ibv_poll_cq(b.cq, 1, &wc), 0);
}

static void connections_come_and_go(void)
{
	struct end a = {0}, b = {0};
	open_end(&a, 0);
	open_end(&b, 1);
	for (int i = getenv("SOFTIB_LONG") ? 10000 : 100; i > 0; i--) {
		join(&a, &b);
		one_size(&a, &b, IBV_WR_RDMA_WRITE, 100);
		EQUAL(ibv_destroy_qp(a.qp), 0);
		EQUAL(ibv_destroy_qp(b.qp), 0);
	}
	EQUAL(ibv_destroy_cq(a.cq), 0);
	EQUAL(ibv_dereg_mr(a.mr), 0);
	EQUAL(ibv_dealloc_pd(a.pd), 0);
}

enum { THREADS = 16, ADDS = 300 };

static void *add_many(void *e)
{
	for (int i = 0; i < ADDS; i++) {
		atomic(e, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0);
		EQUAL(query(e).qp_state, IBV_QPS_RTS);
	}
	return NULL;
}

static void threads_share_a_context(void)
{
	struct end a = {0}, b = {0}, own[THREADS];
	pthread_t threads[THREADS];
	pair(&a, &b);
	/* With this many QPs, the fabric no longer looks at every ring for each doorbell. */
	for (int i = 0; i < 30; i++)
		create_qp(&a);
	for (int i = 0; i < THREADS; i++) {
		own[i] = a;
		own[i].buf += 8 * i;
		CHECK(own[i].cq = ibv_create_cq(a.ctx, 2 * a.depth, NULL, NULL, 0));
		join(&own[i], &b);
		pthread_create(&threads[i], NULL, add_many, &own[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	EQUAL(*(uint64_t *)b.buf, THREADS * ADDS);
}

static void many_qps_in_one_context(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	for (int i = 0; i < 100; i++) {
		EQUAL(atomic(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0), i);
		join(&a, &b);
	}
}

static void fork_leaves_the_parent_its_memory(void)
{
	struct end a = {0}, b = {0};
	int status, done[2];
	pair(&a, &b);
	CHECK(!pipe(done));
	if (!fork()) {
		close(done[1]);
		EQUAL(read(done[0], &status, 1), 0);
		_exit(b.buf[0]);
	}
	one_size(&a, &b, IBV_WR_RDMA_WRITE, 5000);
	close(done[1]);
	wait(&status);
	EQUAL(status, 0);
	EQUAL(system("true"), 0);
	one_size(&a, &b, IBV_WR_SEND, 5000);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(sizes_round_each_mtu), CASE(last_byte_shows_last), CASE(gather_scatter_and_inline),
		CASE(extended_posting), CASE(atomics_in_host_order), CASE(stale_key_after_many_registrations),
		CASE(window_type_1), CASE(window_type_2_with_each_key), CASE(fence_waits_for_read),
		CASE(wrong_qkey_is_dropped_and_counted), CASE(threads_share_a_context),
		CASE(multicast_reaches_attached_qps), CASE(connections_come_and_go),
		CASE(many_qps_in_one_context), CASE(fork_leaves_the_parent_its_memory),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
