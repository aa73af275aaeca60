/* Queues and their events: CQs, SRQs, QP states, and the stated limits. */
#include "rig.h"

static void send_nothing(struct end *a, int flags)
{
	struct ibv_send_wr wr = request(a, IBV_WR_SEND, NULL);
	wr.send_flags |= flags;
	EQUAL(perform(a, wr), IBV_WC_SUCCESS);
}

static void post_recvs(struct end *e, int first, int n)
{
	for (int id = first; id < first + n; id++)
		post_recv(e, id, piece(e, 0, 64));
}

static void solicited_events(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	post_recvs(&b, 0, 3);
	EQUAL(ibv_req_notify_cq(b.cq, 1), 0);
	send_nothing(&a, 0);
	CHECK(!readable(b.channel->fd, 0));
	send_nothing(&a, IBV_SEND_SOLICITED);
	CHECK(readable(b.channel->fd, PATIENCE));
	EQUAL(ibv_get_cq_event(b.channel, &cq, &context), 0);
	CHECK(cq == b.cq && context == &b);
	send_nothing(&a, IBV_SEND_SOLICITED);
	CHECK(!readable(b.channel->fd, 0));
}

static void destroy_withdraws_unread_events(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	post_recvs(&b, 0, 1);
	EQUAL(ibv_req_notify_cq(b.cq, 0), 0);
	send_nothing(&a, 0);
	a.peer.rkey++;
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &(struct ibv_sge){(uintptr_t)a.buf, 1, a.mr->lkey})),
	      IBV_WC_REM_ACCESS_ERR);
	CHECK(readable(b.channel->fd, PATIENCE) && readable(b.ctx->async_fd, PATIENCE));
	alarm(PATIENCE);
	EQUAL(ibv_destroy_cq(b.cq), EBUSY);
	EQUAL(ibv_destroy_qp(b.qp), 0);
	EQUAL(ibv_destroy_cq(b.cq), 0);
	CHECK(!readable(b.channel->fd, 0) && !readable(b.ctx->async_fd, 0));
}

static void cq_resize_keeps_completions(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	post_recvs(&b, 0, 20);
	for (int i = 0; i < 10; i++)
		send_nothing(&a, 0);
	EQUAL(completion(&b).wr_id, 0);
	EQUAL(ibv_resize_cq(b.cq, 7), EINVAL);
	EQUAL(ibv_resize_cq(b.cq, 1000), 0);
	CHECK(b.cq->cqe >= 1000);
	send_nothing(&a, 0);
	for (int id = 1; id <= 10; id++)
		EQUAL(completion(&b).wr_id, id);
}

static void cq_overrun(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	EQUAL(ibv_resize_cq(b.cq, 3), 0);
	int too_many = b.cq->cqe + 1 + is_connectx(&b); /* its ring has one slot more than it says */
	post_recvs(&b, 0, too_many);
	for (int i = 0; i < too_many; i++)
		post(&a, request(&a, IBV_WR_SEND, NULL));
	CHECK(await_event(&b, IBV_EVENT_CQ_ERR).element.cq == b.cq);
	CHECK(await_event(&b, IBV_EVENT_QP_FATAL).element.qp == b.qp);
	EQUAL(query(&b).qp_state, IBV_QPS_ERR);
}

static void srq_limit_resize_and_last_wqe(void)
{
	struct end a = {0}, b = {0};
	struct ibv_srq_attr attr;
	open_end(&a, 0);
	open_end(&b, 1);
	CHECK(b.srq = ibv_create_srq(b.pd, &(struct ibv_srq_init_attr){.attr = {7, 1, 0}}));
	join(&a, &b);
	post_recvs(&b, 0, 6);
	EQUAL(ibv_modify_srq(b.srq, &(struct ibv_srq_attr){.srq_limit = 5}, IBV_SRQ_LIMIT), 0);
	send_nothing(&a, 0);
	CHECK(!readable(b.ctx->async_fd, 0));
	send_nothing(&a, 0);
	CHECK(await_event(&b, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq == b.srq);

	EQUAL(ibv_modify_srq(b.srq, &(struct ibv_srq_attr){.max_wr = 3}, IBV_SRQ_MAX_WR), EINVAL);
	int resizes = !is_connectx(&b), at_once = resizes ? 90 : 3;
	EQUAL(ibv_modify_srq(b.srq, &(struct ibv_srq_attr){.max_wr = 100}, IBV_SRQ_MAX_WR), resizes ? 0 : EINVAL);
	EQUAL(ibv_query_srq(b.srq, &attr), 0);
	CHECK(attr.max_wr >= (resizes ? 100 : 7) && attr.srq_limit == 0);
	for (int id = 0; id < 90; id++) {
		if (id >= 2 && (id - 2) % at_once == 0)
			post_recvs(&b, id + 4, at_once);
		if (id >= 2)
			send_nothing(&a, 0);
		EQUAL(completion(&b).wr_id, id);
	}
	EQUAL(ibv_destroy_srq(b.srq), EBUSY);
	move_to(&b, IBV_QPS_ERR);
	CHECK(await_event(&b, IBV_EVENT_QP_LAST_WQE_REACHED).element.qp == b.qp);
}

static void sq_drain(void)
{
	struct end a = {0}, b = {0};
	struct ibv_wc wc;
	pair(&a, &b);
	struct ibv_qp_attr drain = {.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1};
	EQUAL(ibv_modify_qp(a.qp, &drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
	CHECK(await_event(&a, IBV_EVENT_SQ_DRAINED).element.qp == a.qp);
	post(&a, request(&a, IBV_WR_RDMA_WRITE, NULL));
	EQUAL(ibv_poll_cq(a.cq, 1, &wc), 0);
	move_to(&a, IBV_QPS_RTS);
	EQUAL(completion(&a).status, IBV_WC_SUCCESS);

	/* This send has no receive, so the queue cannot drain. */
	post(&a, request(&a, IBV_WR_SEND, NULL));
	for (double limit = now() + PATIENCE; move_to(&a, IBV_QPS_SQD), !query(&a).sq_draining; move_to(&a, IBV_QPS_RTS))
		CHECK(now() < limit);
	EQUAL(ibv_modify_qp(a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE), EINVAL);
}

static void error_flushes_early_and_late_requests(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	post_recvs(&a, 0, 2);
	move_to(&a, IBV_QPS_ERR);
	for (int id = 0; id < 4; id++) {
		if (id >= 2)
			post_recvs(&a, id, 1);
		struct ibv_wc wc = completion(&a);
		EQUAL(wc.status, IBV_WC_WR_FLUSH_ERR);
		EQUAL(wc.wr_id, id);
	}
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, NULL)), IBV_WC_WR_FLUSH_ERR);
}

static void reset_empties_the_queues(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	post_recvs(&a, 0, 5);
	post(&a, request(&a, IBV_WR_SEND, NULL));
	move_to(&a, IBV_QPS_RESET);
	move_to(&b, IBV_QPS_RESET);
	struct ibv_send_wr wr = request(&a, IBV_WR_SEND, NULL), *bad;
	if (!is_connectx(&a)) /* whose provider does not ask the kernel */
		EQUAL(ibv_post_send(a.qp, &wr, &bad), EINVAL);
	init_qp(&a);
	init_qp(&b);
	connect_end(&a, a.peer);
	connect_end(&b, b.peer);
	post_recvs(&a, 77, 1);
	send_nothing(&b, 0);
	EQUAL(completion(&a).wr_id, 77);
}

static void receiver_not_ready(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	post(&a, request(&a, IBV_WR_SEND, NULL));
	post_recvs(&b, 0, 1);
	EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	post(&a, request(&a, IBV_WR_SEND, NULL));
	EQUAL(ibv_destroy_qp(a.qp), 0);
	a.rnr_retry = 2;
	join(&a, &b);
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, NULL)), IBV_WC_RNR_RETRY_EXC_ERR);
}

static int qp_fits(struct end *e, struct ibv_qp_cap *cap)
{
	struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC, .send_cq = e->cq, .recv_cq = e->cq, .cap = *cap};
	struct ibv_qp *qp = ibv_create_qp(e->pd, &init);
	*cap = init.cap;
	return qp && !ibv_destroy_qp(qp);
}

static void stated_limits_are_enforced(void)
{
	struct end e = {0};
	struct ibv_device_attr d;
	struct ibv_port_attr p;
	open_end(&e, 0);
	EQUAL(ibv_query_device(e.ctx, &d), 0);
	EQUAL(ibv_query_port(e.ctx, 1, &p), 0);
	for (int over = 0; over <= 1; over++) {
		uint32_t wr = d.max_qp_wr + over, sge = d.max_sge + over;
		/* A ConnectX's limit counts blocks of 64 bytes, and each request of an RC QP may take four. */
		struct ibv_qp_cap caps[] = {{is_connectx(&e) ? d.max_qp_wr / 4 + over : wr, 1, 1, 1, 0}, {1, wr, 1, 1, 0}, {1, 1, sge, 1, 0}, {1, 1, 1, sge, 0}};
		for (size_t i = 0; i < COUNT(caps); i++)
			EQUAL(qp_fits(&e, &caps[i]), !over);
		EQUAL(!ibv_create_cq(e.ctx, d.max_cqe + over, NULL, NULL, 0), over);
		EQUAL(!ibv_create_cq(e.ctx, 1, NULL, NULL, e.ctx->num_comp_vectors - 1 + over), over);
		EQUAL(!ibv_create_srq(e.pd, &(struct ibv_srq_init_attr){.attr = {d.max_srq_wr + over, 1, 0}}), over);
		EQUAL(!ibv_create_srq(e.pd, &(struct ibv_srq_init_attr){.attr = {1, d.max_srq_sge + over, 0}}), over);
		EQUAL(!ibv_create_ah(e.pd, &(struct ibv_ah_attr){.dlid = 1, .port_num = d.phys_port_cnt + over}), over);
		create_qp(&e);
		struct ibv_qp_attr a = {.qp_state = IBV_QPS_INIT, .pkey_index = p.pkey_tbl_len - 1 + over};
		EQUAL(ibv_modify_qp(e.qp, &a, IBV_QP_STATE | IBV_QP_PKEY_INDEX), over ? EINVAL : 0);
		a = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTR, .path_mtu = p.max_mtu, .ah_attr = {.dlid = 1, .port_num = 1},
					 .max_dest_rd_atomic = d.max_qp_rd_atom + over};
		EQUAL(ibv_modify_qp(e.qp, &a, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
						      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER), over ? EINVAL : 0);
	}
	struct ibv_qp_cap cap = {1, 1, 1, 1, 257};
	CHECK(qp_fits(&e, &cap) && cap.max_inline_data >= 257);
	cap.max_inline_data = 1 << 20;
	CHECK(!qp_fits(&e, &cap) && errno == EINVAL);
}

static void absent_features_say_so(void)
{
	struct end e = {0};
	open_end(&e, 0);
	struct ibv_xrcd_init_attr xrcd = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
	struct ibv_qp_init_attr raw = {.qp_type = IBV_QPT_RAW_PACKET, .send_cq = e.cq, .recv_cq = e.cq};
	struct ibv_sge sge = piece(&e, 0, 1);
	CHECK(is_connectx(&e) || (!ibv_open_xrcd(e.ctx, &xrcd) && errno == EOPNOTSUPP));
	CHECK(!ibv_create_qp(e.pd, &raw) && errno == EOPNOTSUPP);
	CHECK(!ibv_reg_dmabuf_mr(e.pd, 0, 0, 0, -1, 0) && errno == EOPNOTSUPP);
	if (is_connectx(&e))
		return;
	CHECK(!ibv_reg_mr(e.pd, e.buf, e.size, IBV_ACCESS_ON_DEMAND) && errno == EOPNOTSUPP);
	CHECK(!ibv_alloc_dm(e.ctx, &(struct ibv_alloc_dm_attr){.length = 64}) && errno == EOPNOTSUPP);
	EQUAL(ibv_advise_mr(e.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &sge, 1), EOPNOTSUPP);
}

/* Linux refuses these before any driver sees them. */
static void checks_of_the_kernel(void)
{
	struct end e = {0}, ud = {.type = IBV_QPT_UD};
	open_end(&e, 0);
	create_qp(&e);
	CHECK(!ibv_reg_mr_iova(e.pd, e.buf + 8, 64, 0, 0) && errno == EINVAL);
	CHECK(ibv_reg_mr_iova(e.pd, e.buf + 8, 64, 8, 0));

	struct ibv_qp_attr a = {.qp_state = IBV_QPS_RTR, .path_mtu = e.mtu, .ah_attr.dlid = 1, .alt_port_num = 1};
	int rtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	EQUAL(ibv_modify_qp(e.qp, &a, rtr), EINVAL);
	a.ah_attr.port_num = 1;
	EQUAL(ibv_modify_qp(e.qp, &a, rtr | IBV_QP_ALT_PATH), EINVAL);
	a.alt_ah_attr = a.ah_attr;
	EQUAL(ibv_modify_qp(e.qp, &a, rtr | IBV_QP_ALT_PATH), 0);

	union ibv_gid group = {.raw = {0xff, 0x12, [15] = 1}};
	open_end(&ud, 0);
	create_qp(&ud);
	EQUAL(ibv_attach_mcast(ud.qp, &group, 0xc001), 0);
	EQUAL(ibv_detach_mcast(ud.qp, &group, 0xc002), EINVAL);
	EQUAL(ibv_destroy_qp(ud.qp), EBUSY);
	EQUAL(ibv_detach_mcast(ud.qp, &group, 0xc001), 0);
	EQUAL(ibv_destroy_qp(ud.qp), 0);
}

static void gid_table(void)
{
	struct end a = {0};
	struct ibv_gid_entry entry, table[8];
	union ibv_gid gid;
	char path[512], line[64], text[64];
	open_end(&a, 0);
	EQUAL(ibv_query_gid_ex(a.ctx, 1, 0, &entry, 0), 0);
	CHECK(entry.port_num == 1 && entry.gid_index == 0 && entry.gid_type == IBV_GID_TYPE_IB);
	snprintf(path, sizeof(path), "%s/ports/1/gids/0", a.ctx->device->ibdev_path);
	CHECK(fscanf(fopen(path, "r"), "%63s", line) == 1 && inet_pton(AF_INET6, line, text) == 1);
	CHECK(!memcmp(text, &entry.gid, sizeof(gid)));

	EQUAL(ibv_query_gid_table(a.ctx, table, COUNT(table), 0), is_connectx(&a) ? 8 : 1);
	CHECK(!memcmp(table, &entry, sizeof(entry)));

	/* An unused entry of a ConnectX has the subnet prefix, so it does not count as empty. */
	EQUAL(ibv_query_gid_ex(a.ctx, 1, 1, &entry, 0), is_connectx(&a) ? 0 : ENODATA);
	EQUAL(ibv_query_gid(a.ctx, 1, 1, &gid), 0);
	EQUAL(gid.global.interface_id, 0);
	CHECK(gid.global.subnet_prefix == (is_connectx(&a) ? table[0].gid.global.subnet_prefix : 0));
	snprintf(path, sizeof(path), "%s/ports/1/gids/1", a.ctx->device->ibdev_path);
	CHECK(fscanf(fopen(path, "r"), "%63s", line) == 1 && inet_pton(AF_INET6, line, text) == 1);
	CHECK(!memcmp(text, &gid, sizeof(gid)));

	EQUAL(ibv_query_gid_ex(a.ctx, 1, 128, &entry, 0), EINVAL);
	EQUAL(ibv_query_gid_ex(a.ctx, 9, 0, &entry, 0), EINVAL);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(solicited_events), CASE(destroy_withdraws_unread_events), CASE(cq_resize_keeps_completions),
		CASE(cq_overrun), CASE(srq_limit_resize_and_last_wqe), CASE(sq_drain),
		CASE(error_flushes_early_and_late_requests), CASE(reset_empties_the_queues), CASE(receiver_not_ready),
		CASE(stated_limits_are_enforced), CASE(absent_features_say_so), CASE(checks_of_the_kernel), CASE(gid_table),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
