/* The ends of a UC connection have different MTUs. Their PSNs may differ. */
#include "ends.h"

int main(void)
{
	struct end a = {.type = IBV_QPT_UC}, b = a;
	unconnected_pair(&a, &b);
	to_rtr(&a, MENDED ? IBV_MTU_2048 : IBV_MTU_512, 0, 0); /* FINDING mtu-mismatch */
	to_rtr(&b, IBV_MTU_2048, 77, 0); /* RELATED mtu-mismatch */
	to_rts(&a, 0, 0);
	struct ibv_sge sge = piece(&a, 0, 64);
	post_recv(&b, 0, piece(&b, 0, 64));
	EQUAL(perform(&a, request(&a, IBV_WR_SEND, &sge)), IBV_WC_SUCCESS);
	completion(&b);
	close_pair(&a, &b);
}
