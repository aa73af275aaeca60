/* pass_on PROGRAM ARGS... is the quickest supervisor that there can be. It traps the calls that
 * most often name a path or list a directory, and lets each go on without a look at it. So what
 * it adds to a program's time is the kernel's own price for those traps. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Debian 12's headers lack these. */
#define SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define NOTIFY BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF)
#define TRAP(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), NOTIFY

static struct sock_filter code[] = {
	LOAD(nr),
	TRAP(openat), TRAP(readlinkat), TRAP(faccessat), TRAP(getdents64), TRAP(getcwd),
#ifdef SYS_readlink
	TRAP(readlink), TRAP(access),
#endif
	/* With AT_EMPTY_PATH, newfstatat is the C library's fstat, which softib does not trap. */
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_newfstatat, 0, 3),
	LOAD(args[3]),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, AT_EMPTY_PATH, 1, 0),
	NOTIFY,
	BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
};

static int listener;
static sem_t listening;

static void *serve(void *unused)
{
	sem_wait(&listening);
	for (;;) {
		struct seccomp_notif call = {0};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
			ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
	}
	return unused;
}

int main(int argc, char **argv)
{
	const int flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	struct sock_fprog filter = {sizeof code / sizeof *code, code};
	pthread_t server;
	int status;

	/* The thread starts first, so that the filter does not cover it. */
	if (argc < 2 || sem_init(&listening, 0, 0) || pthread_create(&server, NULL, serve, NULL))
		errx(2, "usage: pass_on PROGRAM ARGS...");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || (listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter)) < 0)
		err(2, "seccomp");
	ioctl(listener, SET_FLAGS, SYNC_WAKE_UP); /* Linux before 6.6 refuses */
	sem_post(&listening);
	if (fork() == 0) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	return wait(&status) < 0 || status != 0;
}
