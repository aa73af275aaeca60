/* Two versions of a record go out on two QPs, and the second is expected to win. */
#include "ends.h"

int main(void)
{
	struct end a = {0}, b = a, c, d;
	pair(&a, &b);
	second_pair(&a, &b, &c, &d);
	struct ibv_sge first = piece(&a, 0, 256), second = piece(&a, 256, 256);
	memset(a.buf, 1, 256);
	memset(a.buf + 256, 2, 256);
	post(&a, request(&a, IBV_WR_RDMA_WRITE, &first)); /* RELATED unordered-writes */
	if (MENDED)
		completion(&a);
	post(&c, request(&c, IBV_WR_RDMA_WRITE, &second)); /* FINDING unordered-writes */
	if (!MENDED)
		completion(&a);
	completion(&c);
	close_second_pair(&c, &d);
	close_pair(&a, &b);
}
