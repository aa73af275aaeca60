/* The generic adapter's doorbells, as they change between trapped and polled. libibverbs' public
 * cmd_fd shows which they are: it changes while they are polled. */
#include "rig.h"
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

enum { LONG = 1 << 16, MARK = 4096, SWITCHES = 20 };

static struct end a = {.size = 2 * LONG}, b = {.size = 2 * LONG};
static int trapped_fd;

static int polled(void)
{
	return __atomic_load_n(&a.ctx->cmd_fd, __ATOMIC_RELAXED) != trapped_fd;
}

static void start(void)
{
	pair(&a, &b);
	trapped_fd = a.ctx->cmd_fd;
}

static void write_bytes(struct end *e, uint32_t length)
{
	struct ibv_sge sge = piece(e, 0, length);
	EQUAL(perform(e, request(e, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
}

static void until_polled(void)
{
	for (double limit = now() + PATIENCE; !polled(); write_bytes(&a, 8))
		CHECK(now() < limit);
}

/* post_mark writes a byte that the peer can look for, with no completion. */
static void post_mark(int flags)
{
	struct ibv_sge sge = piece(&a, MARK, 1);
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge);
	a.buf[MARK] = 1;
	wr.wr.rdma.remote_addr += MARK;
	wr.send_flags = flags;
	post(&a, wr);
}

static void await_mark(void)
{
	for (double limit = now() + PATIENCE; !__atomic_load_n(b.buf + MARK, __ATOMIC_ACQUIRE); usleep(100))
		CHECK(now() < limit);
	b.buf[MARK] = 0;
}

static void await_child(void)
{
	int status;
	CHECK(wait(&status) > 0);
	EQUAL(status, 0);
}

static int switches;

/* Each burst is awaited with no further post or command, so a lost doorbell stops the thread. */
static void *post_at_random(void *arg)
{
	struct end *ends = arg;
	unsigned seed = ends->qp->qp_num;
	for (double limit = now() + PATIENCE; __atomic_load_n(&switches, __ATOMIC_RELAXED) < SWITCHES;) {
		struct end *e = ends + rand_r(&seed) % 16;
		int was_polled = polled(), burst = 1 + rand_r(&seed) % 4, event = rand_r(&seed) % 300;
		struct ibv_sge sge = piece(e, 0, event == 0 ? LONG : 8);
		for (int i = 0; i < burst; i++)
			post(e, request(e, IBV_WR_RDMA_WRITE, &sge));
		if (event == 1)
			query(e);
		while (burst--)
			EQUAL(completion(e).status, IBV_WC_SUCCESS);
		if (event == 2) /* about as long as the poller spins */
			usleep(900 + rand_r(&seed) % 200);
		__atomic_add_fetch(&switches, was_polled && !polled(), __ATOMIC_RELAXED);
		CHECK(now() < limit);
	}
	return NULL;
}

static void stress(int threads)
{
	static struct end ends[3][16];
	pthread_t ids[3];
	start();
	for (int t = 0; t < threads; t++) {
		CHECK(a.cq = ibv_create_cq(a.ctx, 16, NULL, NULL, 0));
		for (size_t i = 0; i < COUNT(ends[t]); i++) {
			join(&a, &b);
			ends[t][i] = a;
		}
	}
	for (int t = 0; t < threads; t++)
		CHECK(!pthread_create(ids + t, NULL, post_at_random, ends[t]));
	for (int t = 0; t < threads; t++)
		pthread_join(ids[t], NULL);
}

static void one_thread_loses_no_doorbell(void)
{
	stress(1);
}

static void threads_on_many_qps_lose_no_doorbell(void)
{
	stress(3);
}

static void a_long_message_or_a_pause_brings_back_the_trap(void)
{
	start();
	until_polled();
	write_bytes(&a, LONG);
	CHECK(!polled());
	until_polled();
	for (double limit = now() + PATIENCE; polled(); usleep(1000))
		CHECK(now() < limit);
}

static void expect_refusal(void)
{
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, NULL), *bad;
	EQUAL(ibv_post_send(a.qp, &wr, &bad), EINVAL);
}

static void a_post_before_rts_still_fails(void)
{
	start();
	until_polled();
	struct end ready = a;
	create_qp(&a);
	for (int i = 0; i < 1000; i++)
		write_bytes(&ready, 8);
	expect_refusal();
}

/* The child keeps the number that it had at the fork, while nobody polls. */
static void a_forked_child_posts_and_is_refused(void)
{
	start();
	for (int status = 1; status;) {
		until_polled();
		if (fork() == 0) {
			if (!polled())
				_exit(3);
			usleep(20000);
			for (int i = 0; i < 3000; i++)
				write_bytes(&a, 8);
			move_to(&a, IBV_QPS_RESET);
			expect_refusal();
			_exit(0);
		}
		CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) != 1);
	}
}

static void a_childs_close_leaves_the_device_open(void)
{
	start();
	until_polled();
	if (fork() == 0)
		_exit(ibv_close_device(a.ctx));
	await_child();
	until_polled();
	write_bytes(&a, 8);
}

/* count_descriptors counts those whose link has a word. */
static int count_descriptors(const char *word)
{
	int n = 0;
	DIR *dir = opendir("/proc/self/fd");
	for (struct dirent *entry; (entry = readdir(dir));) {
		char target[256] = "";
		n += readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1) > 0 && strstr(target, word);
	}
	closedir(dir);
	return n;
}

static void a_post_just_before_a_close_arrives(void)
{
	open_end(&b, 1);
	int devices = count_descriptors("uverbs"), nulls = count_descriptors("/dev/null");
	for (int i = 0; i < 8; i++) {
		open_end(&a, 0);
		join(&a, &b);
		trapped_fd = a.ctx->cmd_fd;
		until_polled();
		post_mark(0);
		if (i % 2)
			EQUAL(ibv_destroy_qp(a.qp), 0);
		EQUAL(ibv_close_device(a.ctx), 0);
		await_mark();
		EQUAL(count_descriptors("uverbs"), devices);
	}
	CHECK(count_descriptors("/dev/null") <= nulls + 2);
}

static void a_post_just_before_an_exit_arrives(void)
{
	int link[2];
	struct address peer;
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, link));
	int is_child = fork() == 0;
	struct end *e = is_child ? &a : &b;
	open_end(e, !is_child);
	create_qp(e);
	peer = address_of(e);
	CHECK(write(link[is_child], &peer, sizeof(peer)) > 0 && read(link[is_child], &peer, sizeof(peer)) > 0);
	connect_end(e, peer);
	CHECK(write(link[is_child], "", 1) > 0 && read(link[is_child], &peer, 1) > 0);
	if (is_child) {
		trapped_fd = a.ctx->cmd_fd;
		until_polled();
		post_mark(IBV_SEND_INLINE);
		_exit(0);
	}
	await_child();
	await_mark();
}

static void a_limit_on_file_size_keeps_the_trap(void)
{
	start();
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}));
	for (int i = 0; i < 2000; i++) {
		write_bytes(&a, 8);
		CHECK(!polled());
	}
}

/* This is for a fabric that must not poll. */
static int stays_trapped(void)
{
	start();
	struct ibv_sge sge = piece(&a, 0, 8);
	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < a.depth; i++)
			post(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
		CHECK(!polled());
		for (int i = 0; i < a.depth; i++)
			EQUAL(completion(&a).status, IBV_WC_SUCCESS);
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(one_thread_loses_no_doorbell),
		CASE(threads_on_many_qps_lose_no_doorbell),
		CASE(a_long_message_or_a_pause_brings_back_the_trap),
		CASE(a_post_before_rts_still_fails),
		CASE(a_forked_child_posts_and_is_refused),
		CASE(a_childs_close_leaves_the_device_open),
		CASE(a_post_just_before_a_close_arrives),
		CASE(a_post_just_before_an_exit_arrives),
		CASE(a_limit_on_file_size_keeps_the_trap),
	};
	if (argc == 2 && !strcmp(argv[1], "stays_trapped"))
		return stays_trapped();
	return run_cases(argc, argv, cases, COUNT(cases));
}
