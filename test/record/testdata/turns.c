/* Two processes on the host's two devices take turns. The first computes for 200 ms and sends 1000 bytes.
 * The second waits for them, computes for 100 ms, and answers with 2000. The argument says how they wait:
 *
 *   poll      on the CQ
 *   memory    on the last byte of an RDMA write
 *   event     asleep, on the completion channel
 *   overlap   as poll, but the first posts before it computes, and sends 3000 bytes once it has polled both completions
 */
#include "rig.h"

static double used(void)
{
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

/* A virtual machine may charge a stall to the thread, though that has done nothing. So no step counts for more than 5 ms. */
static void compute(double seconds)
{
	static volatile unsigned long x;
	while (seconds > 0) {
		double start = used();
		for (int i = 0; i < 200000; i++)
			x = x * 6364136223846793005UL + 1;
		double took = used() - start;
		seconds -= took < 0.005 ? took : 0.005;
	}
}

static const char *how;
static struct end e;

static void give(int size)
{
	struct ibv_sge sge = piece(&e, 8192, size);
	memset(e.buf + 8192, 1, size);
	post(&e, request(&e, strcmp(how, "memory") ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, &sge));
}

static void take(int size)
{
	struct ibv_wc wc = {0};
	if (!strcmp(how, "memory")) {
		for (volatile uint8_t *last = e.buf + size - 1; !*last;)
			;
		return;
	}
	while (wc.opcode != IBV_WC_RECV) {
		if (ibv_poll_cq(e.cq, 1, &wc) || strcmp(how, "event"))
			continue;
		struct ibv_cq *cq;
		void *context;
		EQUAL(ibv_req_notify_cq(e.cq, 0), 0);
		if (!ibv_poll_cq(e.cq, 1, &wc))
			EQUAL(ibv_get_cq_event(e.channel, &cq, &context), 0);
	}
}

static void swap(int to, int from, void *data, int size)
{
	EQUAL(write(to, data, size), size);
	EQUAL(read(from, data, size), size);
}

int main(int argc, char **argv)
{
	int pipes[2][2];
	CHECK(argc == 2 && !pipe(pipes[0]) && !pipe(pipes[1]));
	how = argv[1];
	int second = !fork(), to = pipes[second][1], from = pipes[!second][0], overlap = !strcmp(how, "overlap");
	open_end(&e, second);
	create_qp(&e);
	post_recv(&e, 0, piece(&e, 0, 4096));
	post_recv(&e, 0, piece(&e, 0, 4096));
	struct address address = address_of(&e);
	swap(to, from, &address, sizeof(address));
	connect_end(&e, address);
	swap(to, from, &address, 1);
	if (second) {
		take(1000);
		compute(0.1);
		give(2000);
		if (overlap)
			take(3000);
	} else if (overlap) {
		give(1000);
		compute(0.2);
		take(2000);
		give(3000);
	} else {
		compute(0.2);
		usleep(50000); /* sleep is not compute */
		give(1000);
		take(2000);
	}
	swap(to, from, &address, 1);
	return !second && wait(NULL) < 0;
}
