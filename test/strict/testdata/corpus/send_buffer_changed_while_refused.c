/* The peer has no receive yet, so the message is still to be read when its buffer changes. */
#include "corpus.h"

static long refusals(struct end *e)
{
	char path[512];
	long n;
	snprintf(path, sizeof path, "%s/ports/1/hw_counters/rnr_nak_retry_err", e->ctx->device->ibdev_path);
	FILE *file = fopen(path, "r");
	CHECK(file && fscanf(file, "%ld", &n) == 1);
	fclose(file);
	return n;
}

static void await_refusal(struct end *e)
{
	for (long before = refusals(e); refusals(e) == before;)
		usleep(1000);
}

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 100);
	post(&a, request(&a, IBV_WR_SEND, &sge)); /* FINDING send-buffer-changed */
	await_refusal(&a);
	if (!MENDED)
		a.buf[0]++;
	for (int i = 0; i < 3; i++)
		await_refusal(&a);
	post_recv(&b, 0, piece(&b, 0, 100));
	completion(&a);
	a.buf[0]++;
	completion(&b);
	close_pair(&a, &b);
}
