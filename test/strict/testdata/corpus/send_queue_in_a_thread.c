/* A thread that was started before the QP was made overfills the send queue. */
#include "corpus.h"

#include <pthread.h>

static struct end a = {.depth = 4}, b;
static pthread_barrier_t connected;

static void *sender(void *unused)
{
	pthread_barrier_wait(&connected);
	struct ibv_sge sge = piece(&a, 0, 8);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge), *bad;
	int posted = 0;
	for (int i = 0; i < a.depth + !MENDED; i++)
		posted += !ibv_post_send(a.qp, &wr, &bad); /* FINDING send-queue-overflow */
	while (posted--)
		completion(&a);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_barrier_init(&connected, NULL, 2);
	EQUAL(pthread_create(&thread, NULL, sender, NULL), 0);
	pair(&a, &b);
	pthread_barrier_wait(&connected);
	pthread_join(thread, NULL);
	close_pair(&a, &b);
}
