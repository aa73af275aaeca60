/* load qps|findings|packets N puts a load on a fabric, from a host with two devices. It connects N QPs,
 * says "ready" and holds them; or it makes a mistake at N places; or it causes N packets. */
#include "../../test/verbs/testdata/rig.h"

/* Each bit of number chooses one of two calls, so each number has a call stack of its own. */
static void mistake(struct end *e, int number)
{
	if (number == 0)
		CHECK(!ibv_create_cq(e->ctx, 1 << 30, NULL, NULL, 0));
	else if (number % 2)
		mistake(e, number / 2), errno = 1;
	else
		mistake(e, number / 2), errno = 0;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	int count = atoi(argv[2]);
	struct end a = {.depth = 1}, b = a;
	pair(&a, &b);
	if (!strcmp(argv[1], "findings"))
		for (int i = 0; i < count; i++)
			mistake(&a, i);
	if (!strcmp(argv[1], "packets")) {
		const int per_write = 10; /* nine of data, and an ACK */
		struct ibv_sge sge = piece(&a, 0, (per_write - 1) * 1024);
		for (int i = 0; i < count; i += per_write)
			EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	}
	if (strcmp(argv[1], "qps"))
		return 0;
	for (int i = 2; i < count; i += 2)
		join(&a, &b);
	puts("ready");
	fflush(stdout);
	pause();
}
