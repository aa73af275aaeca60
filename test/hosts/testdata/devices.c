/* Uses the devices under a storm of signals. The argument is "restart" for a handler with
 * SA_RESTART, or "interrupt". */
#include "../../verbs/testdata/rig.h"
#include "../../../internal/linux/supervisor/testdata/storm.h"
#include <infiniband/umad.h>
#include <rdma/rdma_cma.h>

/* With more than 32 QPs, softib finds a doorbell's QP in another way. */
enum { QPS = 40, POSTS = 4000, WAITS = 5 };

static int restart;
static struct end a, b;

/* Each post succeeds, and is carried out once. */
static void posts(int qps)
{
	struct ibv_qp *qp[QPS];
	struct ibv_sge result = piece(&a, 0, 8);

	for (int i = 0; i < qps; i++) {
		join(&a, &b);
		qp[i] = a.qp;
	}
	memset(b.buf, 0, 8);
	for (int i = 0; i < POSTS; i++) {
		struct ibv_send_wr wr = request(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, &result);
		wr.wr.atomic.compare_add = 1;
		a.qp = qp[i % qps];
		EQUAL(perform(&a, wr), IBV_WC_SUCCESS);
		EQUAL(*(uint64_t *)a.buf, i);
	}
}

/* A call that waits fails with EINTR. With SA_RESTART it goes on until the handler ends the wait. */
#define WAIT(end_it, failed)                                   \
	for (int i = 0; i < WAITS; i++) {                      \
		rescue_later(restart ? end_it : NULL);         \
		EQUAL((failed) ? errno : 0, restart ? 0 : EINTR); \
	}

static void complete(void)
{
	EQUAL(ibv_req_notify_cq(a.cq, 0), 0);
	EQUAL(perform(&a, request(&a, IBV_WR_RDMA_WRITE, NULL)), IBV_WC_SUCCESS);
}

static struct rdma_cm_id *id;

static void resolve(void)
{
	struct sockaddr_in peer = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	CHECK(!rdma_create_id(id->channel, &id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, 1000));
}

static int port, agent, issm;
static char mad[1024];

/* ask sends a directed-route Get(NodeInfo) to the port's own node. */
static void ask(void)
{
	uint8_t *smp = umad_get_mad(memset(mad, 0, sizeof mad));
	memcpy(smp, (uint8_t[]){1, 0x81, 1, 1}, 4);
	smp[17] = 0x11;
	memset(smp + 32, 0xff, 4);
	umad_set_addr(mad, 0xffff, 0, 0, 0);
	EQUAL(umad_send(port, agent, mad, 256, 1000 * PATIENCE, 0), 0);
}

static void release_issm(void) { close(issm); }

static int open_issm(void)
{
	int fd = open("/dev/infiniband/issm1", O_RDWR);
	return fd < 0 ? -1 : (issm = fd);
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *events;
	struct rdma_cm_event *event;
	struct ibv_cq *cq;
	void *context;

	restart = !strcmp(argv[1], "restart");
	start_storm(restart ? SA_RESTART : 0);
	open_end(&a, 0);
	open_end(&b, 1);
	posts(1);
	posts(QPS);
	WAIT(complete, ibv_get_cq_event(a.channel, &cq, &context));

	CHECK((events = rdma_create_event_channel()) && !rdma_create_id(events, &id, NULL, RDMA_PS_TCP));
	WAIT(resolve, rdma_get_cm_event(events, &event));

	CHECK((port = umad_open_port(NULL, 0)) >= 0 && (agent = umad_register(port, 0x81, 1, 0, NULL)) >= 0);
	CHECK(!fcntl(port, F_SETFL, 0));
	WAIT(ask, read(port, mad, sizeof mad) < 0);

	CHECK(open_issm() >= 0);
	WAIT(release_issm, open_issm() < 0);
	stop_storm();
	EQUAL(damaged, 0);
	return 0;
}
