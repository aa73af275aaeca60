/* The mapping is longer than the file behind it. After ut-osa/assise#26. */
#include "corpus.h"

int main(void)
{
	struct end a = {0};
	open_end(&a, 0);
	int fd = memfd_create("log", 0);
	EQUAL(ftruncate(fd, MENDED ? 4 * a.size : a.size), 0);
	void *p = mmap(NULL, 4 * a.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, p, 4 * a.size, ALL_ACCESS); /* FINDING unpinnable-memory */
	CHECK(MENDED ? mr && !ibv_dereg_mr(mr) : !mr && errno == EFAULT);
	close_end(&a);
}
