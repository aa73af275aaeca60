/* Makes trapped calls under a storm of signals without SA_RESTART. It is run under a debugger.
 * The argument is a path for a FIFO. */
#define _GNU_SOURCE
#include "storm.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { PAGE = 65536, SIGNALS = 300 };

int main(int argc, char **argv)
{
	int queue = open("/dev/toy/queue", O_RDWR), failed = 0, interrupted = 0;
	long end = syscall(SYS_brk, 0);
	struct stat st;
	char byte;

	if (queue < 0 || mkfifo(argv[1], 0600))
		return 1;
	start_storm(0);
	while (ticks < SIGNALS) {
		failed += syscall(SYS_brk, end + PAGE) != end + PAGE;
		failed += syscall(SYS_brk, end) != end;
		failed += munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE) != 0;
		failed += stat("/etc/passwd", &st) != 0;
		failed += close(open("/etc/passwd", O_RDONLY)) != 0;
		failed += write(queue, "x", 1) != 1 || read(queue, &byte, 1) != 1;
	}
	interrupted += read(queue, &byte, 1) == -1 && errno == EINTR;
	interrupted += open(argv[1], O_RDONLY) == -1 && errno == EINTR;
	stop_storm();
	printf("failed: %d; %d waits were interrupted\n", failed, interrupted);
	return 0;
}
