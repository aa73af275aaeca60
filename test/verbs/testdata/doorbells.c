/* A ConnectX's doorbells, where QPs and CQs share them, and threads map rings at once. */
#include "rig.h"
#include <pthread.h>

enum { THREADS = 4, QPS = 12, ROUNDS = 20 };

static struct end first = {0}, second = {0};

static struct end with_own_cq(struct end e)
{
	CHECK(e.channel = ibv_create_comp_channel(e.ctx));
	CHECK(e.cq = ibv_create_cq(e.ctx, 2 * QPS, NULL, e.channel, 0));
	return e;
}

/* Each round posts to all of the thread's QPs, and then sleeps until their receives complete. */
static void *exchange(void *unused)
{
	struct end from[QPS], to[QPS], a = with_own_cq(first), b = with_own_cq(second);
	struct ibv_wc wc;
	for (int i = 0; i < QPS; i++) {
		from[i] = a;
		to[i] = b;
		join(&from[i], &to[i]);
	}
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < QPS; i++) {
			post_recv(&to[i], i, piece(&b, 0, 8));
			post(&from[i], request(&from[i], IBV_WR_SEND, NULL));
		}
		for (int received = 0; received < QPS;) {
			struct ibv_cq *cq;
			EQUAL(ibv_req_notify_cq(b.cq, 0), 0);
			for (; ibv_poll_cq(b.cq, 1, &wc) == 1; received++)
				EQUAL(wc.status, IBV_WC_SUCCESS);
			if (received == QPS)
				break;
			CHECK(readable(b.channel->fd, PATIENCE));
			EQUAL(ibv_get_cq_event(b.channel, &cq, &unused), 0);
			ibv_ack_cq_events(cq, 1);
		}
		for (int i = 0; i < QPS; i++)
			EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	}
	return NULL;
}

static void run_threads(void *(*work)(void *))
{
	pthread_t threads[THREADS];
	open_end(&first, 0);
	open_end(&second, 1);
	for (int i = 0; i < THREADS; i++)
		EQUAL(pthread_create(&threads[i], NULL, work, NULL), 0);
	for (int i = 0; i < THREADS; i++)
		EQUAL(pthread_join(threads[i], NULL), 0);
}

static void threads_lose_no_doorbell(void) { run_threads(exchange); }

/* A context's first QPs each map a doorbell page, while other threads are mapping rings. */
static void *connect_and_send(void *unused)
{
	struct end a = with_own_cq(first), b = with_own_cq(second);
	for (int i = 0; i < 4; i++) {
		join(&a, &b);
		post(&a, request(&a, IBV_WR_RDMA_WRITE, NULL));
		EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	}
	return unused;
}

static void threads_map_doorbell_pages_and_rings_at_once(void)
{
	for (int round = 0; round < 20; round++) {
		run_threads(connect_and_send);
		EQUAL(ibv_close_device(first.ctx), 0);
		EQUAL(ibv_close_device(second.ctx), 0);
	}
}

static void a_send_just_before_destroy_leaves(void)
{
	struct end a = {0}, b = {0};
	pair(&a, &b);
	post_recv(&b, 7, piece(&b, 0, 8));
	usleep(100000); /* the poller now sleeps */
	post(&a, request(&a, IBV_WR_SEND, NULL));
	EQUAL(ibv_destroy_qp(a.qp), 0);
	EQUAL(completion(&b).wr_id, 7);
}

static void a_full_send_queue_refuses_until_polled(void)
{
	struct end a = {.depth = 16}, b = {0};
	struct ibv_send_wr wr, *bad;
	pair(&a, &b);
	wr = request(&a, IBV_WR_RDMA_WRITE, NULL);
	for (int posted = 0; !ibv_post_send(a.qp, &wr, &bad); posted++) {
		CHECK(posted < 2 * a.depth); /* the provider rounds the ring up */
		usleep(1000);
	}
	EQUAL(ibv_post_send(a.qp, &wr, &bad), ENOMEM);
	EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	post(&a, wr);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(threads_lose_no_doorbell), CASE(threads_map_doorbell_pages_and_rings_at_once),
		CASE(a_send_just_before_destroy_leaves), CASE(a_full_send_queue_refuses_until_polled),
	};
	return run_cases(argc, argv, cases, COUNT(cases));
}
