/* The program leaves everything to the kernel. */
#include "corpus.h"

int main(void)
{
	struct end e = {0};
	open_end(&e, 0); /* FINDING left-at-exit */
	if (MENDED)
		close_end(&e);
}
