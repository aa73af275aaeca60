/* A sound program that waits for a message until its time is up. */
#include "corpus.h"
#include <signal.h>
#include <sys/time.h>

static void wake(int number) {}

int main(void)
{
	struct end a = {0}, b = {0};
	struct ibv_cq *cq;
	void *context;
	pair(&a, &b);
	post_recv(&b, 0, piece(&b, 0, 8));
	ibv_req_notify_cq(b.cq, 0);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {1, 0}}, NULL);
	CHECK(ibv_get_cq_event(b.channel, &cq, &context) != 0);
	signal(SIGALRM, SIG_IGN);
	close_pair(&a, &b);
}
