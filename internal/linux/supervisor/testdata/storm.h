/* A storm of signals, for the test programs. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { STORM_VALUE = 0x5707 };

static timer_t storm_timer;
/* ticks counts the signals. damaged counts those that did not come as the timer sent them. */
static volatile long ticks, damaged;
/* The handler calls rescue once, when ticks has reached rescue_at. */
static void (*volatile rescue)(void);
static volatile long rescue_at;

/* Each signal is timed from the last one's handler, so the program gets on however slow signals are. */
static void next_tick(void)
{
	timer_settime(storm_timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000 + ticks % 13 * 10000}, NULL);
}

static void on_tick(int sig, siginfo_t *info, void *context)
{
	int saved = errno;
	void (*due)(void) = rescue;

	damaged += sig != SIGALRM || info->si_code != SI_TIMER || info->si_value.sival_int != STORM_VALUE;
	if (++ticks >= rescue_at && due) {
		rescue = NULL;
		due();
	}
	next_tick();
	errno = saved;
}

/* start_storm sends signals to the calling thread. flags is 0 or SA_RESTART. */
static void start_storm(int flags)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, .sigev_value.sival_int = STORM_VALUE};

	event._sigev_un._tid = gettid();
	if (sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | flags}, NULL) ||
	    timer_create(CLOCK_MONOTONIC, &event, &storm_timer))
		abort();
	next_tick();
}

static inline void stop_storm(void)
{
	timer_delete(storm_timer);
}

/* rescue_later has the handler end a wait that the signals do not. */
static inline void rescue_later(void (*f)(void))
{
	rescue_at = ticks + 10;
	rescue = f;
}
