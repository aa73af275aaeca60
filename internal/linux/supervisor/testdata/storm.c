/* Makes every call that softib traps under a storm of signals, and prints the results. They must
 * be the same on a host as outside. The argument is "restart" for handlers with SA_RESTART, or
 * "interrupt". It makes files in its working directory, and removes them. */
#define _GNU_SOURCE
#include "storm.h"
#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>

/* Calls on descriptors are trapped only at numbers like these. */
enum { FILE_FD = 900, SPARE_FD, SOCKET_FD, WAIT_FD };
enum { PAGE = 65536, ROUNDS = 20, TICKS = 20 };

static int flags;
static char buffer[4096];

#define SYS(name, ...) syscall(SYS_##name, ##__VA_ARGS__)
#define MUST(c) ((c) ? (void)0 : (fprintf(stderr, "line %d: %s: %m\n", __LINE__, #c), exit(1)))

/* REPEAT prints each different outcome of an expression, which it runs through many signals. */
#define REPEAT(expression)                                                                  \
	for (long round = 0, until = ticks + TICKS, last = 0; round < ROUNDS || ticks < until; round++) { \
		long result = (expression), outcome = result == -1 ? -errno : result;       \
		if (round == 0 || outcome != last)                                          \
			printf("%s: %ld\n", #expression, outcome);                          \
		last = outcome;                                                             \
	}

/* These turn a result that differs from run to run into 0, and undo the call. */
static long ok(long result) { return result == -1 ? -1 : 0; }
static long closed(long fd) { return fd < 0 ? -1 : close(fd); }
static long unmapped(long address) { return address == -1 ? -1 : munmap((void *)address, PAGE); }

static long page(void) { return (long)mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

static int moved(int fd, int to)
{
	MUST(dup3(fd, to, 0) == to && close(fd) == 0);
	return to;
}

static void paths(void)
{
	int dir = open(".", O_DIRECTORY);

	MUST(close(creat("file", 0600)) == 0 && symlink("file", "link") == 0);
	REPEAT(closed(SYS(openat, AT_FDCWD, "file", O_RDONLY)));
	REPEAT(closed(SYS(openat, AT_FDCWD, "/etc/hosts", O_RDONLY)));
	REPEAT(closed(SYS(openat, AT_FDCWD, "once", O_CREAT | O_EXCL, 0600)) ?: unlink("once"));
	REPEAT(closed(SYS(openat2, dir, "link", &(struct open_how){0}, sizeof(struct open_how))));
	REPEAT(SYS(newfstatat, dir, "missing", buffer, 0));
	REPEAT(SYS(statx, dir, "file", 0, STATX_SIZE, buffer));
	REPEAT(SYS(faccessat, dir, "file", R_OK));
	REPEAT(SYS(faccessat2, dir, "link", R_OK, AT_SYMLINK_NOFOLLOW));
	REPEAT(SYS(readlinkat, dir, "link", buffer, sizeof buffer));
	REPEAT(SYS(getxattr, "file", "user.x", buffer, sizeof buffer));
	REPEAT(SYS(lgetxattr, "file", "user.x", buffer, sizeof buffer));
	REPEAT(SYS(listxattr, "file", buffer, sizeof buffer));
	REPEAT(SYS(llistxattr, "file", buffer, sizeof buffer));
	REPEAT(lseek(dir, 0, SEEK_SET) ?: SYS(getdents64, dir, buffer, 24)); /* one entry: a signal may cut a longer list */
	REPEAT(SYS(chdir, "."));
	REPEAT(SYS(fchdir, dir));
	REPEAT(SYS(symlinkat, "file", dir, "once") ?: unlink("once"));
	REPEAT(SYS(linkat, dir, "file", dir, "once", 0) ?: unlink("once"));
	REPEAT(SYS(renameat, dir, "file", dir, "once") ?: SYS(renameat2, dir, "once", dir, "file", 0));
	REPEAT(ok(SYS(getcwd, buffer, sizeof buffer)));
	REPEAT(SYS(statfs, "file", buffer));
	REPEAT(SYS(mkdirat, AT_FDCWD, "file", 0700));
	REPEAT(SYS(mount, "file", "absent", NULL, MS_BIND, NULL));
#ifdef SYS_open
	REPEAT(SYS(mkdir, "file", 0700));
	REPEAT(SYS(symlink, "file", "once") ?: unlink("once"));
	REPEAT(SYS(link, "file", "once") ?: unlink("once"));
	REPEAT(SYS(rename, "file", "once") ?: SYS(rename, "once", "file"));
	REPEAT(closed(SYS(open, "file", O_RDONLY)));
	REPEAT(SYS(stat, "link", buffer));
	REPEAT(SYS(lstat, "link", buffer));
	REPEAT(SYS(access, "file", W_OK));
	REPEAT(SYS(readlink, "link", buffer, sizeof buffer));
#endif
	MUST(unlink("link") == 0 && close(dir) == 0);
}

static void descriptors(void)
{
	struct iovec byte = {buffer, 1};
	int unread;

	moved(open("file", O_RDWR), FILE_FD);
	/* The offset shows a call that was carried out twice. */
	REPEAT(lseek(FILE_FD, 0, SEEK_SET) ?: SYS(write, FILE_FD, "abc", 3) + lseek(FILE_FD, 0, SEEK_CUR));
	REPEAT(lseek(FILE_FD, 0, SEEK_SET) ?: SYS(writev, FILE_FD, &byte, 1) + lseek(FILE_FD, 0, SEEK_CUR));
	REPEAT(lseek(FILE_FD, 0, SEEK_SET) ?: SYS(read, FILE_FD, buffer, 1) + lseek(FILE_FD, 0, SEEK_CUR));
	REPEAT(lseek(FILE_FD, 0, SEEK_SET) ?: SYS(readv, FILE_FD, &byte, 1) + lseek(FILE_FD, 0, SEEK_CUR));
	REPEAT(SYS(pwrite64, FILE_FD, "x", 1, 1));
	REPEAT(SYS(pread64, FILE_FD, buffer, 9, 0));
	REPEAT(SYS(ioctl, FILE_FD, FIONREAD, &unread));
	REPEAT(SYS(fstat, FILE_FD, buffer));
	REPEAT(closed(SYS(dup, FILE_FD)));
	REPEAT(closed(SYS(fcntl, FILE_FD, F_DUPFD, SPARE_FD)));
	REPEAT(ok(SYS(dup3, FILE_FD, SPARE_FD, 0)) ?: SYS(close, SPARE_FD));
	REPEAT(ok(SYS(dup3, FILE_FD, SPARE_FD, 0)) ?: SYS(close_range, SPARE_FD, SPARE_FD, 0));
#ifdef SYS_dup2
	REPEAT(closed(SYS(dup2, FILE_FD, SPARE_FD)));
#endif
	REPEAT(unmapped(SYS(mmap, NULL, PAGE, PROT_READ, MAP_SHARED, FILE_FD, 0)));
	MUST(unlink("file") == 0);
}

static void process(void)
{
	char *argv[] = {"missing", NULL};
	struct { void *handler; long flags, restorer, mask; } by_default = {SIG_DFL};

	REPEAT(SYS(uname, buffer));
	REPEAT(SYS(execve, "missing", argv, NULL));
	REPEAT(SYS(execveat, AT_FDCWD, "missing", argv, NULL, 0));
	REPEAT(SYS(rt_sigaction, SIGUSR2, &by_default, NULL, 8));
	REPEAT(SYS(ptrace, PTRACE_SEIZE, -1, 0, 0));
	REPEAT(SYS(prctl, PR_SET_DUMPABLE, 1L << 32));
}

static long detached(long address) { return address == -1 ? -1 : SYS(shmdt, address); }

static void memory(void)
{
	int segment = shmget(IPC_PRIVATE, PAGE, 0600);
	long area = page(), end = SYS(brk, 0);

	MUST(shmat(segment, NULL, 0) != (void *)-1 && shmctl(segment, IPC_RMID, NULL) == 0);
	REPEAT(SYS(munmap, page(), PAGE));
	REPEAT(SYS(mmap, area, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == area);
	REPEAT(SYS(mremap, area, PAGE, PAGE, 0) == area);
	REPEAT(SYS(remap_file_pages, area, 0, 0, 0, 0));
	REPEAT(SYS(madvise, area, PAGE, MADV_DONTNEED));
	REPEAT(SYS(mprotect, area, PAGE, PROT_READ));
	REPEAT(SYS(pkey_mprotect, area, PAGE, PROT_READ, -1));
	REPEAT(SYS(brk, end) == end);
	REPEAT(detached(SYS(shmat, segment, page(), SHM_REMAP)));
}

/* exchange makes a TCP connection over loopback, and sends a byte. accept may wait, so it is tried again. */
static long exchange(long accept_call)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof address;
	int listener = moved(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), SOCKET_FD);
	int client = moved(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), SPARE_FD), server;

	MUST(!SYS(bind, listener, &address, size) && !SYS(listen, listener, 1) && !SYS(getsockname, listener, &address, &size));
	MUST(!SYS(connect, client, &address, size) || errno == EINPROGRESS);
	while ((server = syscall(accept_call, listener, NULL, NULL, 0)) < 0)
		MUST(errno == EAGAIN);
	MUST(!SYS(getpeername, client, &address, &size));
	MUST(!SYS(setsockopt, client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
	return close(client) | close(server) | close(listener);
}

static void sockets(void)
{
	struct sockaddr_in self = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	struct msghdr message = {.msg_iov = &(struct iovec){buffer, 2}, .msg_iovlen = 1};
	socklen_t size = sizeof self;
	int pair[2], type;

	REPEAT(closed(SYS(socket, 27, SOCK_RAW, 0))); /* AF_SDP */
	REPEAT(exchange(SYS_accept));
	REPEAT(exchange(SYS_accept4));

	/* These are blocking sockets, on which the calls have no need to wait. */
	moved(socket(AF_INET, SOCK_DGRAM, 0), SOCKET_FD);
	MUST(!bind(SOCKET_FD, &self, size) && !getsockname(SOCKET_FD, &self, &size));
	REPEAT(SYS(sendto, SOCKET_FD, "abc", 3, 0, &self, size));
	REPEAT(SYS(connect, SOCKET_FD, &self, size));
	REPEAT(SYS(getsockopt, SOCKET_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) ?: type);
	MUST(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	moved(pair[0], SOCKET_FD);
	moved(pair[1], SPARE_FD);
	REPEAT(ok(SYS(sendmsg, SPARE_FD, &message, 0)) ?: SYS(recvfrom, SOCKET_FD, buffer, 9, 0, NULL, NULL));
	REPEAT(ok(write(SPARE_FD, "ab", 2)) ?: SYS(recvmsg, SOCKET_FD, &message, 0));
}

/* Calls that wait fail with EINTR. With SA_RESTART they go on until the handler ends the wait. */

static int other_end = -1;
static struct sockaddr_un local = {AF_UNIX, "socket"};

static void send_byte(void) { MUST(write(other_end, "x", 1) == 1); }
static void drain(void) { MUST(read(other_end, buffer, sizeof buffer) > 0); }
static void open_fifo(void) { other_end = open("fifo", O_RDWR); }
static void call_in(void) { MUST(!connect(other_end = socket(AF_UNIX, SOCK_STREAM, 0), &local, sizeof local)); }
static void take_call(void) { MUST(!closed(accept(WAIT_FD, NULL, NULL))); }

#define WAITING(how, expression) REPEAT((rescue_later(flags ? how : NULL), expression))

static long and_close_other(long result)
{
	int saved = errno;
	close(other_end);
	other_end = -1;
	errno = saved;
	return result;
}

static long call_full_listener(void)
{
	int fd = moved(socket(AF_UNIX, SOCK_STREAM, 0), SOCKET_FD);
	return connect(fd, &local, sizeof local);
}

static void waits(void)
{
	int ends[2];

	MUST(!pipe(ends));
	other_end = ends[1];
	WAITING(send_byte, read(ends[0], buffer, 1));
	moved(ends[0], WAIT_FD);
	WAITING(send_byte, read(WAIT_FD, buffer, 1));

	MUST(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, sizeof buffer) > 0);
	other_end = ends[0];
	moved(ends[1], WAIT_FD);
	for (int room = fcntl(WAIT_FD, F_GETPIPE_SZ); room > 0; room -= sizeof buffer)
		MUST(write(WAIT_FD, buffer, sizeof buffer) > 0);
	WAITING(drain, write(WAIT_FD, buffer, sizeof buffer));

	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	other_end = ends[1];
	moved(ends[0], WAIT_FD);
	WAITING(send_byte, recv(WAIT_FD, buffer, 1, 0));

	MUST(!mkfifo("fifo", 0600));
	WAITING(open_fifo, and_close_other(closed(open("fifo", O_RDONLY))));

	moved(socket(AF_UNIX, SOCK_STREAM, 0), WAIT_FD);
	MUST(!bind(WAIT_FD, &local, sizeof local) && !listen(WAIT_FD, 0));
	WAITING(call_in, and_close_other(closed(accept(WAIT_FD, NULL, NULL))));
	call_in();
	WAITING(take_call, call_full_listener());
	MUST(!unlink("fifo") && !unlink("socket"));
}

static void *few_calls(void *name)
{
	sigset_t mask;

	start_storm(flags);
	REPEAT(access("/", R_OK));
	stop_storm();
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	printf("%s: %ld damaged signals, mask %s\n", (char *)name, damaged, sigisemptyset(&mask) ? "empty" : "changed");
	fflush(stdout);
	return NULL;
}

static pthread_barrier_t handler_installed;

static void *early_thread(void *name)
{
	pthread_barrier_wait(&handler_installed);
	return few_calls(name);
}

static volatile int queued, misordered;

static void on_queued(int sig, siginfo_t *info, void *context) { misordered += info->si_value.sival_int != queued++; }

/* Real-time signals come once each, and in order. */
static void queued_signals(void)
{
	enum { COUNT = 300 };
	int failed = 0;

	sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_queued, .sa_flags = SA_SIGINFO | flags}, NULL);
	if (fork() == 0) {
		for (int i = 0; i < COUNT; i++, usleep(i % 3 * 20))
			MUST(!sigqueue(getppid(), SIGRTMIN, (union sigval){i}));
		_exit(0);
	}
	while (queued < COUNT)
		failed += access("/", R_OK) != 0;
	wait(NULL);
	printf("queued signals: %d out of order, %d failed calls\n", misordered, failed);
}

static pid_t pester(pid_t victim)
{
	pid_t pid = fork();

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (kill(victim, SIGWINCH) == 0)
			usleep(100);
		_exit(0);
	}
	return pid;
}

static void dismiss(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void nothing(int sig) {}

static void *exec_grep(void *unused)
{
	execlp("grep", "grep", "SigBlk", "/proc/self/status", NULL);
	exit(1);
}

/* A program that is started during the storm, by either thread, finds no signal blocked. */
static void execs(void)
{
	fflush(stdout);
	for (int i = 0; i < 6; i++) {
		pthread_t thread;
		pid_t child = fork(), sender;
		int status;

		if (child == 0) {
			sigaction(SIGWINCH, &(struct sigaction){.sa_handler = nothing, .sa_flags = flags}, NULL);
			pause();
			if (i % 2)
				exec_grep(NULL);
			pthread_create(&thread, NULL, exec_grep, NULL);
			pthread_exit(NULL);
		}
		sender = pester(child);
		waitpid(child, &status, 0);
		dismiss(sender);
		MUST(status == 0);
	}
}

#define ONCE(expression) (errno = 0, printf("%s: %ld", #expression, (long)(expression)), printf(", errno %d\n", errno))

/* A signal that is ignored interrupts nothing. */
static void ignored_signals(void)
{
	static char lots[1 << 20];
	int epoll = epoll_create1(0), ends[2];
	pid_t sender = pester(getpid()), reader;
	sigset_t none;

	sigemptyset(&none);
	ONCE(epoll_wait(epoll, (void *)buffer, 1, 30));
	ONCE(sigtimedwait(&none, NULL, &(struct timespec){0, 30000000}));
	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	MUST(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 30000}, sizeof(struct timeval)));
	ONCE(recv(ends[0], buffer, 1, 0));

	for (size_t i = 0; i < sizeof lots; i++)
		lots[i] = i % 251;
	MUST(!pipe(ends));
	fflush(stdout);
	if ((reader = fork()) == 0) {
		size_t total = 0, wrong = 0;
		close(ends[1]);
		for (ssize_t n; (n = read(ends[0], buffer, sizeof buffer)) > 0; usleep(50))
			for (int i = 0; i < n; i++)
				wrong += buffer[i] != lots[total++ % sizeof lots];
		printf("read %zu, %zu wrong\n", total, wrong);
		exit(0);
	}
	ONCE(write(ends[1], lots, sizeof lots));
	close(ends[1]);
	waitpid(reader, NULL, 0);
	dismiss(sender);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	flags = strcmp(argv[1], "restart") ? 0 : SA_RESTART;
	pthread_barrier_init(&handler_installed, NULL, 2);
	pthread_create(&thread, NULL, early_thread, "a thread from before the handler");
	start_storm(flags);
	paths();
	descriptors();
	process();
	memory();
	sockets();
	waits();
	stop_storm();

	pthread_barrier_wait(&handler_installed);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, few_calls, "a later thread");
	pthread_join(thread, NULL);
	if (fork() == 0)
		exit(few_calls("a child") != NULL);
	wait(NULL);
	few_calls("the first thread");

	queued_signals();
	execs();
#ifdef __x86_64__ /* elsewhere a tracer cannot resume a call */
	ignored_signals();
#endif
	return 0;
}
