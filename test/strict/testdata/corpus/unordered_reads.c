/* Two rails each read half of a message, and an error in the offsets makes the halves overlap. */
#include "ends.h"

int main(void)
{
	struct end a = {0}, b = a, c, d;
	pair(&a, &b);
	second_pair(&a, &b, &c, &d);
	fill(b.buf, 2000, 1);
	struct ibv_sge first = piece(&a, 0, 1000), second = piece(&a, MENDED ? 1000 : 992, 1000);
	struct ibv_send_wr rest = request(&c, IBV_WR_RDMA_READ, &second);
	rest.wr.rdma.remote_addr += 1000;
	post(&a, request(&a, IBV_WR_RDMA_READ, &first)); /* RELATED unordered-writes */
	post(&c, rest); /* FINDING unordered-writes */
	completion(&a);
	completion(&c);
	close_second_pair(&c, &d);
	close_pair(&a, &b);
}
