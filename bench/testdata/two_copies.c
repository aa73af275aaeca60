/* Prints the GB/s at which two threads, with a core each and nothing else to do, pass 1 MiB to and fro
 * between two other processes. Each fetches and places every other piece, always the same ones. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { MESSAGE = 1 << 20, PIECE = 256 << 10, PIECES = MESSAGE / PIECE, MESSAGES = 2000 };

static char message[MESSAGE], buffers[2][PIECE];
static pid_t ranks[2];
static _Alignas(128) atomic_long fetched;
static _Alignas(128) atomic_long placed;

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static void *copy(void *thread)
{
	cpu_set_t core;
	CPU_ZERO(&core);
	CPU_SET((long)thread, &core);
	sched_setaffinity(0, sizeof(core), &core);
	for (long piece = (long)thread; piece < MESSAGES * PIECES; piece += 2) {
		long number = piece / PIECES;
		struct iovec ours = {buffers[(long)thread], PIECE}, theirs = {message + piece % PIECES * PIECE, PIECE};
		while (fetched < piece || placed < number * PIECES) {}
		if (process_vm_readv(ranks[number % 2], &ours, 1, &theirs, 1, 0) != PIECE)
			abort();
		fetched++;
		while (placed < piece) {}
		if (process_vm_writev(ranks[1 - number % 2], &ours, 1, &theirs, 1, 0) != PIECE)
			abort();
		placed++;
	}
	return NULL;
}

int main(void)
{
	pthread_t other;
	for (int i = 0; i < 2; i++)
		if (!(ranks[i] = fork())) {
			memset(message, i, MESSAGE);
			return pause();
		}
	usleep(50000);
	double start = now();
	pthread_create(&other, NULL, copy, (void *)1);
	copy(0);
	pthread_join(other, NULL);
	printf("result %f\n", 1.0 * MESSAGES * MESSAGE / (now() - start) / 1e9);
	return kill(ranks[0], SIGKILL) || kill(ranks[1], SIGKILL);
}
