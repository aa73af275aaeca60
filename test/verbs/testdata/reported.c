/* Failures that users of other RDMA stacks have met. The fabric is reported.yaml. */
#include "rig.h"

static void set_rnr_timer(struct end *e, int code)
{
	EQUAL(ibv_modify_qp(e->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .min_rnr_timer = code}, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER), 0);
}

static void rnr_delay_outlasts_the_ack_timeout(void)
{
	struct end a = {.timeout = 10 /* 4 ms */, .rnr_retry = 2}, b = {0};
	pair(&a, &b);
	set_rnr_timer(&b, 26); /* 81.92 ms */
	double start = now();
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, NULL)), IBV_WC_RNR_RETRY_EXC_ERR);
	CHECK(now() - start >= 2 * 0.08192);
}

static long packets_sent(struct end *e)
{
	char path[IBV_SYSFS_PATH_MAX + 64];
	long count;
	sprintf(path, "%s/ports/1/counters/port_xmit_packets", e->ctx->device->ibdev_path);
	FILE *file = fopen(path, "r");
	CHECK(file && fscanf(file, "%ld", &count) == 1 && !fclose(file));
	return count;
}

static void endless_rnr_is_cheap_and_ends(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	set_rnr_timer(&b, 1); /* 10 µs */
	struct ibv_sge sge = piece(&a, 0, 500);
	double start = now();
	long before = packets_sent(&a);
	fill(a.buf, 500, 1);
	post(&a, request(&a, IBV_WR_SEND, &sge));
	post(&a, request(&a, IBV_WR_SEND, &sge));
	usleep(300000);
	long packets = packets_sent(&a) - before;
	CHECK(packets < 300 + 1000 * (now() - start));
	post_recv(&b, 0, piece(&b, 0, 500));
	EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	EQUAL(completion(&b).byte_len, 500);
	EQUAL(matching(b.buf, 500, 1), 500);
	EQUAL(ibv_destroy_qp(a.qp), 0);
}

static void inline_size_above_the_limit(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	struct ibv_qp_init_attr init;
	EQUAL(ibv_query_qp(a.qp, &(struct ibv_qp_attr){0}, IBV_QP_CAP, &init), 0);
	uint32_t granted = init.cap.max_inline_data;
	struct ibv_sge sge = piece(&a, 0, granted + 1);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge), *bad;
	wr.send_flags |= IBV_SEND_INLINE;
	CHECK(granted >= 64 && ibv_post_send(a.qp, &wr, &bad));
	fill(a.buf, sge.length = granted, 1);
	EQUAL(perform(&a, wr), IBV_WC_SUCCESS);
	EQUAL(matching(b.buf, granted, 1), granted);
	init.cap.max_inline_data = 1 << 20;
	CHECK(!ibv_create_qp(a.pd, &init) && errno == EINVAL);
}

static void each_lid_of_a_port(void)
{
	struct end a = {.type = IBV_QPT_UD}, b = a;
	pair(&a, &b);
	for (int to = 0; to < 4; to++) {
		struct ibv_sge sge = piece(&a, 0, 100);
		CHECK(a.ah = ibv_create_ah(a.pd, &(struct ibv_ah_attr){.dlid = a.peer.lid + to, .src_path_bits = 3 - to, .port_num = 1}));
		fill(a.buf, 100, to);
		post_recv(&b, 0, piece(&b, 0, GRH + 100));
		EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
		struct ibv_wc wc = completion(&b);
		EQUAL(wc.dlid_path_bits, to);
		EQUAL(wc.slid, b.peer.lid + 3 - to);
		EQUAL(matching(b.buf + GRH, 100, to), 100);
	}
}

static int write_in_partition(struct end *a, struct end *b, uint16_t a_key, uint16_t b_key)
{
	CHECK((a->pkey_index = ibv_get_pkey_index(a->ctx, 1, htons(a_key))) > 0);
	CHECK((b->pkey_index = ibv_get_pkey_index(b->ctx, 1, htons(b_key))) > 0);
	join(a, b);
	struct ibv_sge sge = piece(a, 0, 100);
	fill(a->buf, 100, a_key);
	int status = perform(a, request(a, IBV_WR_RDMA_WRITE, &sge));
	EQUAL(matching(b->buf, 100, a_key) == 100, status == IBV_WC_SUCCESS);
	return status;
}

static void limited_members(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	EQUAL(write_in_partition(&a, &b, 0x8011, 0x0011), IBV_WC_SUCCESS);
	EQUAL(write_in_partition(&b, &a, 0x0011, 0x8011), IBV_WC_SUCCESS);
	a.timeout = 8;
	EQUAL(write_in_partition(&a, &b, 0x0012, 0x0012), IBV_WC_RETRY_EXC_ERR);
}

/* The test loses packets meanwhile. A sender may give up, but nothing may be damaged, repeated or stuck. */
static void senders_share_a_receiver(void)
{
	enum { SENDERS = 4, EACH = 15, SIZE = 3000 };
	struct end a = {.timeout = 10, .size = SENDERS * EACH * SIZE}, b = a, senders[SENDERS];
	open_end(&a, 0);
	open_end(&b, 1);
	CHECK(b.srq = ibv_create_srq(b.pd, &(struct ibv_srq_init_attr){.attr = {SENDERS * EACH, 1, 0}}));
	for (int m = 0; m < SENDERS * EACH; m++) {
		fill(a.buf + m * SIZE, SIZE, m);
		post_recv(&b, m, piece(&b, m * SIZE, SIZE));
	}
	for (int s = 0; s < SENDERS; s++) {
		join(&a, &b);
		senders[s] = a;
	}
	for (int m = 0; m < SENDERS * EACH; m++) {
		struct ibv_sge sge = piece(&a, m * SIZE, SIZE);
		struct ibv_send_wr wr = request(&a, IBV_WR_SEND_WITH_IMM, &sge);
		wr.wr_id = wr.imm_data = m;
		post(&senders[m % SENDERS], wr);
	}
	int gave_up[SENDERS] = {0}, sent[SENDERS] = {0}, received[SENDERS] = {0}, total = 0;
	for (int m = 0; m < SENDERS * EACH; m++) {
		struct ibv_wc wc = completion(&a);
		int s = wc.wr_id % SENDERS;
		if (!gave_up[s] && wc.status == IBV_WC_SUCCESS)
			sent[s]++, total++;
		else
			EQUAL(wc.status, gave_up[s]++ ? IBV_WC_WR_FLUSH_ERR : IBV_WC_RETRY_EXC_ERR);
	}
	CHECK(total > 0);
	for (int s = 0; s < SENDERS; s++) {
		while (received[s] < sent[s]) {
			struct ibv_wc wc = completion(&b);
			EQUAL(wc.status, IBV_WC_SUCCESS);
			EQUAL(wc.imm_data / SENDERS, received[wc.imm_data % SENDERS]++);
			EQUAL(matching(b.buf + wc.wr_id * SIZE, SIZE, wc.imm_data), SIZE);
		}
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(rnr_delay_outlasts_the_ack_timeout), CASE(endless_rnr_is_cheap_and_ends), CASE(inline_size_above_the_limit),
		CASE(each_lid_of_a_port), CASE(limited_members), CASE(senders_share_a_receiver),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
