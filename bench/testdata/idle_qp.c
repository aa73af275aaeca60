/* Sends some messages between the host's two devices, and then holds its QPs until it is ended. */
#include "../../test/verbs/testdata/rig.h"

int main(void)
{
	struct end a = {0}, b = a;
	pair(&a, &b);
	struct ibv_sge sge = piece(&a, 0, 64);
	for (int i = 0; i < 1000; i++)
		EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, &sge)), IBV_WC_SUCCESS);
	puts("idle");
	fflush(stdout);
	pause();
}
