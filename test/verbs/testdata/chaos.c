/* Each case repeats an exchange until it sees something that hardware may do and seldom does.
 * It checks the data of each round. Without --chaos, most would run out of patience. */
#include "rig.h"

#define UNTIL_SEEN for (double limit = now() + PATIENCE, round = 1; CHECK(now() < limit), 1; round++)

static struct end a, b;

static void send_from(struct end *e, uint32_t length)
{
	struct ibv_sge sge = piece(e, 0, length);
	post(e, request(e, IBV_WR_SEND, &sge));
}

static void answer_before_send_completion(void)
{
	pair(&a, &b);
	UNTIL_SEEN {
		post_recv(&a, 0, piece(&a, 64, 8));
		post_recv(&b, 0, piece(&b, 64, 8));
		send_from(&a, 8);
		EQUAL(completion(&b).opcode, IBV_WC_RECV);
		send_from(&b, 8);
		EQUAL(completion(&b).status, IBV_WC_SUCCESS);
		if (completion(&a).opcode == IBV_WC_RECV)
			return;
		EQUAL(completion(&a).opcode, IBV_WC_RECV);
	}
}

static void last_byte_before_the_first(void)
{
	enum { SIZE = 8192 };
	pair(&a, &b);
	UNTIL_SEEN {
		volatile uint8_t *target = b.buf;
		struct ibv_sge sge = piece(&a, 0, SIZE);
		memset(b.buf, 0, SIZE);
		fill(a.buf, SIZE, round);
		post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
		while (!target[SIZE - 1])
			sched_yield();
		int torn = !target[0];
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
		EQUAL(matching(b.buf, SIZE, round), SIZE);
		if (torn)
			return;
	}
}

static void flag_before_data_with_relaxed_ordering(void)
{
	pair(&a, &b);
	CHECK(b.mr = ibv_reg_mr(b.pd, b.buf, b.size, ALL_ACCESS | IBV_ACCESS_RELAXED_ORDERING));
	a.peer.rkey = b.mr->rkey;
	memset(a.buf, 1, 8);
	UNTIL_SEEN {
		volatile uint8_t *target = b.buf;
		struct ibv_sge sge = piece(&a, 0, 8);
		struct ibv_send_wr data = request(&a, IBV_WR_RDMA_WRITE, &sge), flag = data;
		memset(b.buf, 0, 128);
		data.next = &flag;
		flag.wr.rdma.remote_addr += 64;
		post(&a, data);
		while (!target[64])
			sched_yield();
		int passed = !target[0];
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
		EQUAL(target[0], 1);
		if (passed)
			return;
	}
}

static void event_for_an_empty_cq(void)
{
	pair(&a, &b);
	UNTIL_SEEN {
		struct ibv_wc wc;
		struct ibv_cq *cq;
		void *context;
		post_recv(&b, 0, piece(&b, 0, 8));
		EQUAL(ibv_req_notify_cq(b.cq, 0), 0);
		if (poll(&(struct pollfd){b.channel->fd, POLLIN, 0}, 1, 20) == 1) {
			EQUAL(ibv_poll_cq(b.cq, 1, &wc), 0);
			return;
		}
		send_from(&a, 8);
		EQUAL(ibv_get_cq_event(b.channel, &cq, &context), 0);
		ibv_ack_cq_events(cq, 1);
		completion(&b);
		completion(&a);
	}
}

static void datagrams_lost_and_out_of_order(void)
{
	enum { BURST = 32, SLOT = 64 };
	int lost = 0, reordered = 0;
	a.type = b.type = IBV_QPT_UD;
	open_end(&a, 0);
	open_end(&b, 1);
	UNTIL_SEEN {
		struct ibv_wc wc;
		int count = 0, highest = -1;
		join(&a, &b);
		for (int i = 0; i < BURST; i++)
			post_recv(&b, i, piece(&b, i * SLOT, SLOT));
		for (int i = 0; i < BURST; i++) {
			struct ibv_sge sge = piece(&a, i, 1);
			a.buf[i] = i;
			post(&a, request(&a, IBV_WR_SEND, &sge));
		}
		for (int i = 0; i < BURST; i++)
			EQUAL(completion(&a).status, IBV_WC_SUCCESS);
		move_to(&b, IBV_QPS_ERR); /* flushes the receives that no datagram took */
		for (int i = 0; i < BURST; i++)
			if ((wc = completion(&b)).status == IBV_WC_SUCCESS) {
				int number = b.buf[wc.wr_id * SLOT + GRH];
				reordered |= number < highest;
				highest = number > highest ? number : highest;
				count++;
			}
		lost |= count <= highest;
		if (lost && reordered)
			return;
		EQUAL(ibv_destroy_qp(a.qp) | ibv_destroy_qp(b.qp), 0);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(answer_before_send_completion), CASE(last_byte_before_the_first), CASE(flag_before_data_with_relaxed_ordering),
		CASE(event_for_an_empty_cq), CASE(datagrams_lost_and_out_of_order),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
