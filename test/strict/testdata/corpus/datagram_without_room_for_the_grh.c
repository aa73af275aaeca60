/* A receive buffer is as long as the datagram, and the GRH needs 40 bytes more. */
#include "corpus.h"

int main(void)
{
	struct end a = {.type = IBV_QPT_UD}, b = a;
	pair(&a, &b);
	post_recv(&b, 0, piece(&b, 0, 100 + MENDED * GRH)); /* FINDING request-failed */
	struct ibv_sge sge = piece(&a, 0, 100);
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
	completion(&b);
	close_pair(&a, &b);
}
