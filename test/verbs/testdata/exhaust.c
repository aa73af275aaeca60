/* Makes CQs until that fails, and prints the error. With an argument, it first
 * uses up all but a few of the mappings that a process may have. */
#include "rig.h"

static void use_up_mappings(void)
{
	enum { SPARE = 8 };
	void *last[SPARE], *p;
	size_t page = getpagesize();
	/* Neighbours with different protections cannot be merged. */
	for (int i = 0; (p = mmap(NULL, page, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) != MAP_FAILED; i++)
		last[i % SPARE] = p;
	for (int i = 0; i < SPARE; i++)
		munmap(last[i], page);
}

int main(int argc, char **argv)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	CHECK(list && list[0]);
	struct ibv_context *ctx = ibv_open_device(list[0]);
	CHECK(ctx);
	if (argc > 1)
		use_up_mappings();
	int n = 0;
	while (ibv_create_cq(ctx, 1, NULL, NULL, 0))
		n++;
	printf("%d CQs, then %s\n", n, strerror(errno));
	return 0;
}
