/* One end of a connection between two hosts. The ends swap addresses by files, and then each
 * waits in the way that its last argument names. */
#include "../../verbs/testdata/rig.h"
#include <pthread.h>
#include <sys/epoll.h>

static struct end e;

/* swap adds size bytes to one file, and replaces them with those at the same offset in the other. */
static void swap(int own, int other, off_t offset, void *data, int size)
{
	EQUAL(pwrite(own, data, size, offset), size);
	while (pread(other, data, size, offset) != size)
		usleep(2000);
}

/* meet returns when both QPs are connected, so that neither end is ever waiting for a peer that is not ready. */
static void meet(const char *own_path, const char *other_path)
{
	int own = open(own_path, O_WRONLY | O_CREAT, 0600), other = open(other_path, O_RDONLY | O_CREAT, 0600);
	CHECK(own >= 0 && other >= 0);
	open_end(&e, 0);
	create_qp(&e);
	struct address address = address_of(&e);
	swap(own, other, 0, &address, sizeof address);
	connect_end(&e, address);
	swap(own, other, sizeof address, &(char){0}, 1);
}

static void send_some(int n, enum ibv_wr_opcode op, int flags)
{
	struct ibv_sge sge = piece(&e, 0, 8);
	struct ibv_send_wr wr = request(&e, op, &sge);
	for (wr.send_flags = flags; n > 0; n--)
		post(&e, wr);
}

static void spin(void)
{
	struct ibv_wc wc;
	while (ibv_poll_cq(e.cq, 1, &wc) == 0) {}
}

static void expect_message(void)
{
	post_recv(&e, 1, piece(&e, 64, 8));
	ibv_req_notify_cq(e.cq, 0);
}

static void *sleep_on_channel(void *unused)
{
	struct ibv_cq *cq;
	ibv_get_cq_event(e.channel, &cq, &unused);
	return NULL;
}

static void idle(void) { pause(); }
static void receive(void) { expect_message(); sleep_on_channel(NULL); }
static void receive_spinning(void) { expect_message(); spin(); }
static void send_three(void) { send_some(3, IBV_WR_SEND, IBV_SEND_SIGNALED); spin(); }
static void unsignalled(void) { send_some(1, IBV_WR_RDMA_WRITE, 0); spin(); }

static void receive_in_thread(void)
{
	pthread_t thread;
	expect_message();
	pthread_create(&thread, NULL, sleep_on_channel, NULL);
	pause();
}

static void unarmed_epoll(void)
{
	struct epoll_event event = {.events = EPOLLIN};
	int epoll = epoll_create1(0);
	epoll_ctl(epoll, EPOLL_CTL_ADD, e.channel->fd, &event);
	send_some(1, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED);
	epoll_wait(epoll, &event, 1, -1);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(idle), CASE(receive), CASE(receive_spinning), CASE(receive_in_thread), CASE(send_three), CASE(unsignalled), CASE(unarmed_epoll),
	};
	meet(argv[1], argv[2]);
	puts("connected");
	fflush(stdout);
	return run_cases(argc - 2, argv + 2, cases, COUNT(cases));
}
