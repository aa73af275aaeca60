/* Prints the median one-way time, in microseconds, of an 8-byte send between the host's two
 * devices. One thread plays both sides, so a machine with two cores has one to spare. */
#include "../../test/verbs/testdata/rig.h"
#include "samples.h"

enum { ROUND_TRIPS = 50000, DEPTH = 255, SIGNAL_EVERY = 32, INBOX = 64 };

/* deliver sends a number, and spins until it has arrived. */
static void deliver(struct end *from, struct end *to, uint64_t number)
{
	struct ibv_sge sge = {(uintptr_t)&number, sizeof(number), 0};
	struct ibv_send_wr wr = request(from, IBV_WR_SEND, &sge);
	wr.send_flags = IBV_SEND_INLINE | (number % SIGNAL_EVERY ? 0 : IBV_SEND_SIGNALED);
	post(from, wr);
	for (struct ibv_wc wc = {0}; wc.opcode != IBV_WC_RECV;)
		if (ibv_poll_cq(to->cq, 1, &wc))
			EQUAL(wc.status, IBV_WC_SUCCESS);
	CHECK(!memcmp(to->buf + INBOX, &number, sizeof(number)));
	post_recv(to, 0, piece(to, INBOX, sizeof(number)));
}

int main(void)
{
	static double one_way[ROUND_TRIPS];
	struct end a = {.depth = DEPTH}, b = a;
	pair(&a, &b);
	for (int i = 0; i < DEPTH; i++) {
		post_recv(&a, 0, piece(&a, INBOX, sizeof(uint64_t)));
		post_recv(&b, 0, piece(&b, INBOX, sizeof(uint64_t)));
	}
	for (int i = 0; i < ROUND_TRIPS; i++) {
		double start = now();
		deliver(&a, &b, i + 1);
		deliver(&b, &a, i + 1);
		one_way[i] = (now() - start) / 2;
	}
	printf("%f\n", median(one_way, ROUND_TRIPS) * 1e6);
	return 0;
}
