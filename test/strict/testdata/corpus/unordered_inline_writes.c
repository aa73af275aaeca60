/* Two QPs set one flag. Their order does not matter if they set it to the same value. */
#include "ends.h"

int main(void)
{
	struct end a = {0}, b = a, c, d;
	pair(&a, &b);
	second_pair(&a, &b, &c, &d);
	uint64_t flag = 1;
	struct ibv_sge sge = {(uintptr_t)&flag, sizeof flag};
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &sge);
	wr.send_flags |= IBV_SEND_INLINE;
	post(&a, wr); /* RELATED unordered-writes */
	flag += !MENDED;
	post(&c, wr); /* FINDING unordered-writes */
	completion(&a);
	completion(&c);
	close_second_pair(&c, &d);
	close_pair(&a, &b);
}
