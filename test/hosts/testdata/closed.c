/* Closes its memory to other processes, by "prctl" or by "setuid", and then uses its host. */
#include "../../verbs/testdata/rig.h"
#include <sys/prctl.h>

static const char *outcome(int result) { return result ? strerror(errno) : "done"; }

int main(int argc, char **argv)
{
	struct end a = {0}, b = {0};
	struct ibv_sge word;
	char name[64] = "";

	pair(&a, &b);
	word = piece(&a, 0, 8);
	printf("%s: %s\n", argv[1], outcome(strcmp(argv[1], "setuid") ? prctl(PR_SET_DUMPABLE, 0) : setuid(65534)));
	printf("name: %s\n", gethostname(name, sizeof name) ? strerror(errno) : name);
	printf("device: %s\n", outcome(access("/dev/infiniband/uverbs0", F_OK)));
	printf("write: %s\n", perform(&a, request(&a, IBV_WR_RDMA_WRITE, &word)) ? "failed" : "done");
	return 0;
}
