/* What requests do to a program's memory while the program changes it. */
#include "rig.h"
#include <pthread.h>
#include <sys/shm.h>

enum { PAGE = 1 << 16 /* a multiple of every page size */, RW = PROT_READ | PROT_WRITE, ANON = MAP_PRIVATE | MAP_ANONYMOUS };

static struct end a, b;

static struct ibv_mr *lend(void *p, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(b.pd, p, size, ALL_ACCESS);
	CHECK(mr);
	return mr;
}

static struct ibv_send_wr aimed(enum ibv_wr_opcode op, struct ibv_sge *sge, void *p, uint32_t rkey)
{
	a.peer.buf = (uintptr_t)p;
	a.peer.rkey = rkey;
	return request(&a, op, sge);
}

/* remote does one request on 8 bytes at p, over a new connection, and returns its status. */
static int remote(enum ibv_wr_opcode op, void *p, uint32_t rkey)
{
	struct ibv_sge sge = piece(&a, 0, 8);
	join(&a, &b);
	memset(a.buf, 'a', 8);
	return perform(&a, aimed(op, &sge, p, rkey));
}

static void check_reachable(struct ibv_mr *mr, uint8_t *p)
{
	*p = 0;
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(*p, 'a');
}

/* check_unreachable tries each kind of request through the old key. Each uses the pinned page, and none the new memory at p. */
static void check_unreachable(struct ibv_mr *mr, uint8_t *p)
{
	struct ibv_sge stale = {(uintptr_t)p, 8, mr->lkey}, good = piece(&a, 0, 8);
	fill(p, 8, 1);
	EQUAL(remote(IBV_WR_ATOMIC_FETCH_AND_ADD, p, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, mr->rkey), IBV_WC_SUCCESS);
	a.buf[0] = 0;
	EQUAL(perform(&b, request(&b, IBV_WR_RDMA_WRITE, &stale)), IBV_WC_SUCCESS);
	EQUAL(a.buf[0], 'a');
	a.buf[0] = 0;
	EQUAL(perform(&a, aimed(IBV_WR_RDMA_READ, &good, p, mr->rkey)), IBV_WC_SUCCESS);
	EQUAL(a.buf[0], 'a');
	EQUAL(matching(p, 8, 1), 8);
}

/* refill maps new memory into a gap, as a later malloc might, with a call that softib does not see. */
static void refill(void *p, size_t size)
{
	CHECK(mmap(p, size, RW, ANON | MAP_FIXED_NOREPLACE, -1, 0) == p);
}

static void munmap_in_the_middle(void)
{
	uint8_t *p = map(3 * PAGE);
	struct ibv_mr *mr = lend(p, 3 * PAGE);
	EQUAL(munmap(p + PAGE, PAGE), 0);
	refill(p + PAGE, PAGE);
	check_unreachable(mr, p + PAGE);
	check_reachable(mr, p + PAGE - 8);
	check_reachable(mr, p + 2 * PAGE);
	check_reachable(lend(p, 3 * PAGE), p + PAGE);
	EQUAL(ibv_dereg_mr(mr), 0);
}

static void old_bytes_are_sent(void)
{
	uint8_t *p = map(2 * PAGE);
	struct ibv_mr *mr = lend(p, 2 * PAGE), *other = lend(p + PAGE, PAGE);
	struct ibv_sge across = {(uintptr_t)p + PAGE - 100, 200, mr->lkey};
	fill(p + PAGE - 100, 200, 5);
	CHECK(mmap(p + PAGE, PAGE, RW, ANON | MAP_FIXED, -1, 0) == p + PAGE);
	EQUAL(perform(&b, request(&b, IBV_WR_RDMA_WRITE, &across)), IBV_WC_SUCCESS);
	EQUAL(matching(a.buf, 200, 5), 200);

	/* Two regions of one page still share it. */
	EQUAL(remote(IBV_WR_RDMA_WRITE, p + PAGE, other->rkey), IBV_WC_SUCCESS);
	EQUAL(perform(&b, request(&b, IBV_WR_RDMA_WRITE, &across)), IBV_WC_SUCCESS);
	EQUAL(a.buf[100], 'a');
}

static void more_than_is_saved(void)
{
	enum { SIZE = 65 << 20 };
	uint8_t *p = map(SIZE);
	struct ibv_mr *mr = lend(p, SIZE);
	CHECK(mmap(p, SIZE, RW, ANON | MAP_FIXED, -1, 0) == p);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(*p, 0);
	EQUAL(remote(IBV_WR_RDMA_READ, p, mr->rkey), IBV_WC_REM_ACCESS_ERR);
}

static void protection_is_ignored(void)
{
	uint8_t *p = map(PAGE);
	struct ibv_mr *mr = lend(p, PAGE);
	struct ibv_sge sge = piece(&a, 8, 8);
	EQUAL(mprotect(p, PAGE, PROT_READ), 0);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, mr->rkey), IBV_WC_SUCCESS);
	EQUAL(*p, 'a');
	EQUAL(mprotect(p, PAGE, PROT_NONE), 0);
	EQUAL(perform(&a, aimed(IBV_WR_RDMA_READ, &sge, p, mr->rkey)), IBV_WC_SUCCESS);
	EQUAL(a.buf[8], 'a');
}

static void memory_that_cannot_be_pinned(void)
{
	int fd = memfd_create("short", 0);
	EQUAL(ftruncate(fd, PAGE), 0);
	uint8_t *p = mmap(NULL, 2 * PAGE, RW, MAP_SHARED, fd, 0);
	CHECK(!ibv_reg_mr(b.pd, p, 0, ALL_ACCESS) && errno == EINVAL);
	CHECK(!ibv_reg_mr(b.pd, p, PAGE + 1, ALL_ACCESS) && errno == EFAULT);
	check_reachable(lend(p, PAGE), p);
}

static void *unmap_page(void *p)
{
	EQUAL(munmap(p, PAGE), 0);
	return NULL;
}

static void munmap_by_a_new_thread(void)
{
	pthread_t thread;
	uint8_t *p = map(PAGE);
	struct ibv_mr *mr = lend(p, PAGE);
	CHECK(!pthread_create(&thread, NULL, unmap_page, p) && !pthread_join(thread, NULL));
	refill(p, PAGE);
	check_unreachable(mr, p);
}

static void mmap_over_a_window(void)
{
	uint8_t *p = map(PAGE);
	struct ibv_mr *mr = lend(p, PAGE);
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {.send_flags = IBV_SEND_SIGNALED, .bind_info = {mr, (uintptr_t)p, PAGE, REMOTE}};
	CHECK(mw && !ibv_bind_mw(b.qp, mw, &bind));
	EQUAL(completion(&b).status, IBV_WC_SUCCESS);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, mw->rkey), IBV_WC_SUCCESS);
	CHECK(mmap(p, PAGE, RW, ANON | MAP_FIXED, -1, 0) == p);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, mw->rkey), IBV_WC_SUCCESS);
	EQUAL(*p, 0);
	check_unreachable(mr, p);
}

static void mremap_in_each_way(void)
{
	uint8_t *p = map(4 * PAGE), *target = map(PAGE);
	struct ibv_mr *mr = lend(p, 4 * PAGE), *replaced = lend(target, PAGE);
	CHECK(mremap(p, 4 * PAGE, 2 * PAGE, 0) == p);
	CHECK(mremap(p, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE) == p);
	check_reachable(mr, p);
	check_unreachable(mr, p + 2 * PAGE);

	uint8_t *moved = mremap(p, PAGE, 2 * PAGE, MREMAP_MAYMOVE);
	CHECK(moved != p);
	refill(p, PAGE);
	*moved = 0;
	check_unreachable(mr, p);
	EQUAL(*moved, 'a'); /* the region has followed its page */
	CHECK(mmap(moved, PAGE, RW, ANON | MAP_FIXED, -1, 0) == moved);
	check_unreachable(mr, p);
	EQUAL(*moved, 0);
	check_reachable(mr, p + PAGE);

	CHECK(mremap(p + PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
	refill(p + PAGE, PAGE);
	check_unreachable(mr, p + PAGE);
	check_unreachable(replaced, target);
}

static void shared_memory(void)
{
	int id = shmget(IPC_PRIVATE, PAGE, 0600);
	uint8_t *p = shmat(id, NULL, 0), *target = map(PAGE);
	EQUAL(shmctl(id, IPC_RMID, NULL), 0);
	struct ibv_mr *mr = lend(p, PAGE), *replaced = lend(target, PAGE);
	CHECK(shmat(id, target, SHM_REMAP) == target);
	check_unreachable(replaced, target);
	check_reachable(mr, p);
	EQUAL(shmdt(p), 0);
	refill(p, PAGE);
	check_unreachable(mr, p);
}

static void shrinking_heap(void)
{
	uint8_t *end = sbrk(0), *p = end + (-(uintptr_t)end & (PAGE - 1));
	EQUAL(brk(p + 2 * PAGE), 0);
	struct ibv_mr *mr = lend(p, 2 * PAGE);
	CHECK(!brk(p + 3 * PAGE) && !brk(p + PAGE) && !brk(p + 2 * PAGE));
	check_unreachable(mr, p + PAGE);
	check_reachable(mr, p + PAGE - 8);
}

static void calls_that_unmap_nothing(void)
{
	uint8_t *p = map(2 * PAGE);
	struct ibv_mr *mr = lend(p, PAGE);
	EQUAL(munmap(p + 1, PAGE), -1);
	EQUAL(shmdt(p), -1);
	CHECK(mmap(p, PAGE, RW, MAP_SHARED | MAP_FIXED, -1, 0) == MAP_FAILED);
	CHECK(mmap(p, PAGE, RW, ANON | MAP_FIXED | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED);
	CHECK(mremap(p, PAGE, 2 * PAGE, 0) == MAP_FAILED);
	EQUAL(execl("/no/such/program", "program", NULL), -1);
	if (!fork())
		_exit(munmap(p, PAGE));
	CHECK(wait(NULL) > 0);
	check_reachable(mr, p);
}

/* The child registers a page, and after exec has a new one at the same address. */
static void exec_of_the_owner(void)
{
	int link[2];
	uint32_t rkey;
	uint8_t *p = (uint8_t *)(1ul << 33);
	EQUAL(pipe(link), 0);
	pid_t child = fork();
	if (!child) {
		refill(p, PAGE);
		EQUAL(write(link[1], &lend(p, PAGE)->rkey, sizeof(rkey)), sizeof(rkey));
		dup2(link[1], STDOUT_FILENO);
		execl("/proc/self/exe", "memory", "after", "exec", NULL);
	}
	CHECK(read(link[0], &rkey, sizeof(rkey)) > 0 && read(link[0], a.buf, 1) > 0);
	EQUAL(remote(IBV_WR_RDMA_WRITE, p, rkey), IBV_WC_REM_ACCESS_ERR);
	kill(child, SIGKILL);
}

static int after_exec(void)
{
	refill((void *)(1ul << 33), PAGE);
	EQUAL(write(STDOUT_FILENO, "", 1), 1);
	return pause();
}

/* Long writes are under way when the memory is replaced. */
static void mmap_during_writes(void)
{
	enum { SIZE = 16 << 20, WRITES = 8 };
	uint8_t *source = memset(map(SIZE), 'a', SIZE);
	struct ibv_sge sge = {(uintptr_t)source, SIZE, ibv_reg_mr(a.pd, source, SIZE, 0)->lkey};
	for (int round = 0; round < 4; round++) {
		uint8_t *p = map(SIZE);
		struct ibv_send_wr list[WRITES];
		join(&a, &b);
		for (int i = 0; i < WRITES; i++) {
			list[i] = aimed(IBV_WR_RDMA_WRITE, &sge, p, i ? a.peer.rkey : lend(p, SIZE)->rkey);
			list[i].next = i + 1 < WRITES ? &list[i + 1] : NULL;
		}
		post(&a, list[0]);
		CHECK(mmap(p, SIZE, RW, ANON | MAP_FIXED, -1, 0) == p);
		for (int i = 0; i < WRITES; i++)
			completion(&a);
		CHECK(!memchr(p, 'a', SIZE));
	}
}

/* write_status writes to b, and does not wait long for a QP that has gone. */
static int write_status(void)
{
	struct ibv_sge sge = piece(&a, 0, 8);
	memset(a.buf, 'a', 8);
	b.buf[0] = 0;
	int status = perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge));
	EQUAL(b.buf[0], status == IBV_WC_SUCCESS ? 'a' : 0);
	return status;
}

static void close_device(void)
{
	EQUAL(ibv_close_device(b.ctx), 0);
	EQUAL(write_status(), IBV_WC_RETRY_EXC_ERR);
}

static void close_one_of_two_descriptors(void)
{
	int copy = dup(b.ctx->cmd_fd);
	EQUAL(ibv_close_device(b.ctx), 0);
	EQUAL(write_status(), IBV_WC_SUCCESS);
	EQUAL(close_range(copy, copy + 1, 0), 0);
	EQUAL(write_status(), IBV_WC_RETRY_EXC_ERR);
}

static void close_device_in_a_child(void)
{
	if (!fork())
		_exit(ibv_close_device(b.ctx));
	CHECK(wait(NULL) > 0);
	EQUAL(write_status(), IBV_WC_SUCCESS);
}

static void close_device_that_a_child_holds(void)
{
	pid_t child = fork();
	if (!child)
		pause();
	EQUAL(ibv_close_device(b.ctx), 0);
	EQUAL(write_status(), IBV_WC_SUCCESS);
	kill(child, SIGKILL);
	struct ibv_sge sge = piece(&a, 0, 8);
	for (double limit = now() + PATIENCE; perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)) == IBV_WC_SUCCESS;)
		CHECK(now() < limit);
}

/* The other thread looks at, or stores to, each aligned word from first to end. */
static struct {
	uint8_t *first, *end;
	int size;
	volatile int stop, torn;
} words;

static int is_torn(const volatile void *p)
{
	int64_t v = words.size == 8 ? *(volatile int64_t *)p : words.size == 4 ? *(volatile int32_t *)p : *(volatile int16_t *)p;
	return v != 0 && v != -1;
}

static void *look_at_words(void *unused)
{
	while (!words.stop)
		for (uint8_t *p = words.first; p + words.size <= words.end; p += words.size)
			words.torn |= is_torn(p);
	return NULL;
}

static void *store_words(void *unused)
{
	for (uint64_t v = 0; !words.stop; v = ~v)
		for (uint8_t *p = words.first; p < words.end; p += 8)
			*(volatile uint64_t *)p = v;
	return NULL;
}

static void race_for_words(enum ibv_wr_opcode op, int size, int start, int length)
{
	pthread_t thread;
	struct ibv_sge sge = piece(&a, 0, length);
	memset(b.buf, 0, b.size);
	words = (typeof(words)){b.buf + (start + size - 1) / size * size, b.buf + start + length, size};
	EQUAL(pthread_create(&thread, NULL, op == IBV_WR_RDMA_READ ? store_words : look_at_words, NULL), 0);
	int round = 0;
	for (double limit = now() + 0.1; now() < limit;) {
		memset(a.buf, -(++round & 1), length);
		EQUAL(perform(&a, aimed(op, &sge, b.buf + start, b.mr->rkey)), IBV_WC_SUCCESS);
		for (uint8_t *p = words.first; p + size <= words.end; p += size)
			CHECK(!is_torn(a.buf + (p - b.buf - start)));
	}
	words.stop = 1;
	CHECK(!pthread_join(thread, NULL) && !words.torn);
}

static void words_arrive_whole(void)
{
	race_for_words(IBV_WR_RDMA_WRITE, 8, 0, 8);
	race_for_words(IBV_WR_RDMA_WRITE, 4, 4, 4);
	race_for_words(IBV_WR_RDMA_WRITE, 8, 3, 61);
	race_for_words(IBV_WR_RDMA_WRITE, 8, 3, 4000);
	race_for_words(IBV_WR_RDMA_READ, 8, 3, 200);
	race_for_words(IBV_WR_RDMA_READ, 8, 8, 4000);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(munmap_in_the_middle), CASE(munmap_by_a_new_thread), CASE(mmap_over_a_window), CASE(mremap_in_each_way),
		CASE(shared_memory), CASE(shrinking_heap), CASE(calls_that_unmap_nothing), CASE(exec_of_the_owner),
		CASE(mmap_during_writes), CASE(close_device), CASE(close_one_of_two_descriptors), CASE(close_device_in_a_child),
		CASE(close_device_that_a_child_holds), CASE(words_arrive_whole), CASE(old_bytes_are_sent), CASE(more_than_is_saved),
		CASE(protection_is_ignored), CASE(memory_that_cannot_be_pinned),
	};
	if (argc > 2)
		return after_exec();
	if (argc > 1) {
		a.timeout = 10;
		pair(&a, &b);
	}
	return run_cases(argc, argv, cases, COUNT(cases));
}
