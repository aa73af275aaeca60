/* A slot is read and then cleared, and the read may see the zeros. */
#include "corpus.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge copy = piece(&a, 0, 512), zeros = piece(&a, 512, 512);
	struct ibv_send_wr clear = request(&a, IBV_WR_RDMA_WRITE, &zeros);
	clear.send_flags |= MENDED ? IBV_SEND_FENCE : 0;
	post(&a, request(&a, IBV_WR_RDMA_READ, &copy)); /* RELATED missing-fence */
	post(&a, clear); /* FINDING missing-fence */
	completion(&a);
	completion(&a);
	close_pair(&a, &b);
}
