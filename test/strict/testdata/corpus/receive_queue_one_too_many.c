/* A loop posts one receive request more than the queue was made for. */
#include "corpus.h"

int main(void)
{
	struct end a = {.depth = 10}, b = a;
	pair(&a, &b);
	for (int i = 0; i < b.depth + !MENDED; i++)
		post_recv(&b, i, piece(&b, 64 * i, 64)); /* FINDING receive-queue-overflow */
	close_pair(&a, &b);
}
