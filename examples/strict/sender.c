// A program with a mistake: it posts 9 writes to a send queue of 8, and polls only afterwards.
//
//	cc -g -o sender sender.c -libverbs
//	softib run --strict=fail -- ./sender
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 8, WRITES = 9 };

#define CHECK(ok) do { if (!(ok)) { fprintf(stderr, "failed: %s\n", #ok); exit(1); } } while (0)

static void connect_to_itself(struct ibv_qp *qp)
{
	struct ibv_port_attr port;
	CHECK(!ibv_query_port(qp->context, 1, &port));
	struct ibv_qp_attr attr = {
		.port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = {.dlid = port.lid, .port_num = 1}, .dest_qp_num = qp->qp_num,
		.path_mtu = port.active_mtu, .timeout = 14, .retry_cnt = 7,
	};
	attr.qp_state = IBV_QPS_INIT;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

int main(void)
{
	static char memory[128];
	struct ibv_device **devices = ibv_get_device_list(NULL);
	CHECK(devices && devices[0]);
	struct ibv_context *context = ibv_open_device(devices[0]);
	CHECK(context);
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 64, NULL, NULL, 0);
	CHECK(pd && cq);
	struct ibv_mr *mr = ibv_reg_mr(pd, memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC, .send_cq = cq, .recv_cq = cq, .sq_sig_all = 1,
		.cap = {.max_send_wr = DEPTH, .max_send_sge = 1},
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);
	CHECK(mr && qp);
	connect_to_itself(qp);

	struct ibv_sge source = {.addr = (uintptr_t)memory, .length = 64, .lkey = mr->lkey};
	struct ibv_send_wr *bad, write = {
		.opcode = IBV_WR_RDMA_WRITE, .sg_list = &source, .num_sge = 1,
		.wr.rdma = {.remote_addr = (uintptr_t)memory + 64, .rkey = mr->rkey},
	};
	for (int i = 0; i < WRITES; i++)
		CHECK(!ibv_post_send(qp, &write, &bad));
	for (int done = 0; done < WRITES; done++) {
		struct ibv_wc wc;
		int n;
		while ((n = ibv_poll_cq(cq, 1, &wc)) == 0)
			continue;
		CHECK(n == 1 && wc.status == IBV_WC_SUCCESS);
	}

	CHECK(!ibv_destroy_qp(qp) && !ibv_dereg_mr(mr) && !ibv_destroy_cq(cq) && !ibv_dealloc_pd(pd));
	CHECK(!ibv_close_device(context));
	ibv_free_device_list(devices);
	return 0;
}
