// Runs a command with about the rights that Docker gives by default: 14 capabilities at most, and a
// seccomp filter. Docker's filter lists the calls that it allows. This one lists those that it leaves out.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)
#define REFUSE(call, error) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), FAIL(error)
#define DENY(call) REFUSE(call, EPERM)
#define NAMESPACES (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

static struct sock_filter code[] = {
	LOAD(nr),
	DENY(pidfd_getfd), DENY(kcmp), DENY(process_madvise), DENY(userfaultfd), DENY(perf_event_open), DENY(bpf),
	DENY(io_uring_setup), DENY(io_uring_enter), DENY(io_uring_register),
	DENY(get_mempolicy), DENY(set_mempolicy), DENY(mbind), DENY(move_pages), DENY(migrate_pages),
	DENY(unshare), DENY(setns), DENY(sethostname), DENY(setdomainname), DENY(pivot_root),
	DENY(mount), DENY(umount2), DENY(mount_setattr), DENY(open_tree), DENY(move_mount),
	DENY(fsopen), DENY(fsconfig), DENY(fsmount), DENY(fspick), DENY(open_by_handle_at), DENY(fanotify_init),
	DENY(add_key), DENY(request_key), DENY(keyctl), DENY(syslog), DENY(quotactl), DENY(acct), DENY(vhangup),
	DENY(init_module), DENY(finit_module), DENY(delete_module), DENY(kexec_load), DENY(reboot),
	DENY(swapon), DENY(swapoff), DENY(settimeofday), DENY(clock_settime),
	REFUSE(clone3, ENOSYS),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
	LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, NAMESPACES, 0, 1),
	FAIL(EPERM),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

#define CAP(name) (1ULL << CAP_##name)

static const unsigned long long kept = CAP(AUDIT_WRITE) | CAP(CHOWN) | CAP(DAC_OVERRIDE) | CAP(FOWNER) | CAP(FSETID) | CAP(KILL) |
	CAP(MKNOD) | CAP(NET_BIND_SERVICE) | CAP(NET_RAW) | CAP(SETFCAP) | CAP(SETGID) | CAP(SETPCAP) | CAP(SETUID) | CAP(SYS_CHROOT);

int main(int argc, char **argv) {
	// Root gets the bounding set at exec. Other users have no capability to drop.
	for (int cap = 0; geteuid() == 0 && prctl(PR_CAPBSET_READ, cap) >= 0; cap++)
		if (!(kept >> cap & 1) && prctl(PR_CAPBSET_DROP, cap)) {
			perror("dropping a capability");
			return 1;
		}
	struct sock_fprog program = {sizeof code / sizeof *code, code};
	if (argc > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		execvp(argv[1], argv + 1);
	perror("like_docker");
	return 1;
}
