/* spinning_tcp SIZE prints the median one-way time, in microseconds, of a message over TCP on
 * loopback. Both processes spin, as verbs programs do, so neither has to be woken. */
#include "../../test/verbs/testdata/rig.h"
#include "samples.h"
#include <netinet/tcp.h>

enum { MOST_ROUND_TRIPS = 30000, MOST_BYTES = 1 << 29 };

static char *message;
static size_t size;

static void put(int fd)
{
	EQUAL(send(fd, message, size, 0), size);
}

static void get(int fd)
{
	for (size_t have = 0; have < size;) {
		ssize_t n = recv(fd, message + have, size - have, MSG_DONTWAIT);
		CHECK(n > 0 || (n < 0 && errno == EAGAIN));
		have += n > 0 ? n : 0;
	}
}

static int without_delay(int fd)
{
	CHECK(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
	return fd;
}

int main(int argc, char **argv)
{
	static double one_way[MOST_ROUND_TRIPS];
	CHECK(argc == 2 && (size = atol(argv[1])) > 0 && size <= MOST_BYTES);
	message = map(size);
	size_t trips = MOST_BYTES / size < MOST_ROUND_TRIPS ? MOST_BYTES / size : MOST_ROUND_TRIPS;

	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t length = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(listener, (struct sockaddr *)&address, length) && !listen(listener, 1));
	CHECK(!getsockname(listener, (struct sockaddr *)&address, &length));
	if (fork() == 0) {
		int echo = without_delay(accept(listener, NULL, NULL));
		for (size_t i = 0; i < trips; i++) {
			get(echo);
			put(echo);
		}
		return 0;
	}
	int fd = without_delay(socket(AF_INET, SOCK_STREAM, 0));
	CHECK(!connect(fd, (struct sockaddr *)&address, length));
	for (size_t i = 0; i < trips; i++) {
		double start = now();
		put(fd);
		get(fd);
		one_way[i] = (now() - start) / 2;
	}
	wait(NULL);
	printf("%f\n", median(one_way, trips) * 1e6);
	return 0;
}
