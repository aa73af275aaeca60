/* Rings a toy's bell argv[1] times, and prints the device's name. With a second argument it does
 * so under a storm of signals, and with "leak" it also loses some memory.
 *
 * With "valgrind" a few writes may be interrupted. Valgrind itself fails a call with EINTR when a
 * signal comes just at the syscall instruction. Outside softib, one signal in a thousand does. */
#define _GNU_SOURCE
#include "storm.h"
#include <fcntl.h>
#include <string.h>

static void *volatile kept;

int main(int argc, char **argv)
{
	char bell[32] = {0}, name[16];
	long interrupted = 0;
	int fd = open("/dev/toy/memory", O_RDWR);
	FILE *file = fopen("/sys/class/toy/toy0/name", "r");

	if (argc < 2 || fd < 0 || !file || !fgets(name, sizeof name, file))
		return 1;
	if (argc > 2)
		start_storm(0);
	for (long i = atol(argv[1]); i > 0; i--)
		if (write(fd, bell, sizeof bell) != sizeof bell) {
			if (errno != EINTR)
				return perror("write"), 2;
			interrupted++;
		}
	if (argc > 2)
		stop_storm();
	if (interrupted > (argc > 2 && !strcmp(argv[2], "valgrind") ? 5 + ticks / 50 : 0))
		return printf("%ld signals interrupted %ld writes\n", ticks, interrupted), 2;
	for (int i = 0; argc > 2 && !strcmp(argv[2], "leak") && i < 10; i++)
		kept = malloc(100);
	printf("found %s", name);
	return fclose(file) | fflush(stdout);
}
