/* Calls of librdmacm that no stock program makes. It runs on node1, with both ends in one process. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <infiniband/ib.h>
#include <linux/capability.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

static struct rdma_event_channel *server, *client;

/* Ports are counted from here, since any user may run this. */
enum { BASE = 7000 };

static struct sockaddr *ip(const char *text, int port)
{
	static struct sockaddr_in6 room;
	struct sockaddr_in *v4 = (void *)&room;
	room = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port ? BASE + port : 0)};
	if (inet_pton(AF_INET, text, &v4->sin_addr) == 1)
		v4->sin_family = AF_INET;
	else
		CHECK(inet_pton(AF_INET6, text, &room.sin6_addr) == 1);
	return (void *)&room;
}

static struct rdma_cm_id *make(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;
	CHECK(!rdma_create_id(channel, &id, NULL, space));
	return id;
}

/* The event's private data stays in data until the next call. */
static char data[256];

static struct rdma_cm_event expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type, int status)
{
	struct rdma_cm_event *event, copy;
	CHECK(!rdma_get_cm_event(channel, &event));
	if (event->event != type || event->status != status) {
		fprintf(stderr, "got %s (%d), want %s (%d)\n", rdma_event_str(event->event), event->status, rdma_event_str(type), status);
		exit(1);
	}
	copy = *event;
	if (copy.param.conn.private_data_len)
		memcpy(data, copy.param.conn.private_data, copy.param.conn.private_data_len);
	rdma_ack_cm_event(event);
	return copy;
}

static int waiting(struct rdma_event_channel *channel) { return poll(&(struct pollfd){channel->fd, POLLIN, 0}, 1, 0); }

static struct rdma_cm_id *listen_at(enum rdma_port_space space, struct sockaddr *at, int backlog)
{
	struct rdma_cm_id *id = make(server, space);
	CHECK(!rdma_bind_addr(id, at) && !rdma_listen(id, backlog));
	return id;
}

static struct rdma_cm_id *route(enum rdma_port_space space, struct sockaddr *to)
{
	struct rdma_cm_id *id = make(client, space);
	CHECK(!rdma_resolve_addr(id, NULL, to, 1000));
	expect(client, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	CHECK(!rdma_resolve_route(id, 1000));
	expect(client, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	return id;
}

static struct rdma_conn_param *say(const char *text)
{
	static struct rdma_conn_param param;
	param = (struct rdma_conn_param){text, strlen(text) + 1, .responder_resources = 3, .initiator_depth = 5, .qp_num = param.qp_num + 100};
	return &param;
}

static void ports(void)
{
	struct rdma_cm_id *a = make(server, RDMA_PS_TCP), *b = make(server, RDMA_PS_TCP), *c = make(server, RDMA_PS_TCP);
	int on = 1;
	FAILS(rdma_bind_addr(a, ip("127.1.0.2", 1)), EADDRNOTAVAIL);
	CHECK(!rdma_set_option(a, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof on));
	CHECK(!rdma_set_option(b, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof on));
	CHECK(!rdma_bind_addr(a, ip("127.1.0.1", 1)) && a->verbs && a->port_num == 1);
	CHECK(!rdma_bind_addr(b, ip("0.0.0.0", 1)) && !b->verbs);
	FAILS(rdma_listen(a, 0), EADDRNOTAVAIL);
	FAILS(rdma_bind_addr(c, ip("::", 1)), EADDRNOTAVAIL);
	CHECK(!rdma_set_option(c, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof on) && !rdma_bind_addr(c, ip("::", 1)));
	CHECK(!rdma_destroy_id(b) && !rdma_listen(a, 0) && !rdma_bind_addr(make(server, RDMA_PS_UDP), ip("0.0.0.0", 1)));
	FAILS(rdma_bind_addr(make(server, RDMA_PS_TCP), ip("127.1.0.1", 1)), EADDRINUSE);
	FAILS(rdma_set_option(a, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof on), EINVAL);
	FAILS(rdma_set_option(a, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof on), EINVAL);
	CHECK(!rdma_bind_addr(b = make(server, RDMA_PS_TCP), ip("127.1.0.1", 0)));
	FAILS(rdma_join_multicast(b, ip("239.1.1.1", 0), NULL), EINVAL);
	CHECK(ntohs(rdma_get_src_port(listen_at(RDMA_PS_TCP, ip("0.0.0.0", 0), 0))) >= 32768);

	b = make(client, RDMA_PS_TCP);
	CHECK(!rdma_resolve_addr(b, NULL, ip("127.99.0.1", 1), 1000));
	expect(client, RDMA_CM_EVENT_ADDR_ERROR, -EHOSTUNREACH);
	FAILS(rdma_set_option(b, RDMA_OPTION_ID, 99, &on, sizeof on), ENOSYS);
}

static void refusals(void)
{
	struct rdma_cm_id *listener = listen_at(RDMA_PS_TCP, ip("::", 2), 1), *id;
	CHECK(!rdma_connect(route(RDMA_PS_TCP, ip("127.1.0.4", 2)), say("")));
	expect(client, RDMA_CM_EVENT_REJECTED, 8);

	id = route(RDMA_PS_TCP, ip("::1", 2));
	FAILS(rdma_connect(id, say("fifty-seven bytes, with the zero at the end of this text")), EINVAL);
	CHECK(!rdma_connect(id, say("first")));
	CHECK(!rdma_connect(route(RDMA_PS_TCP, ip("127.0.0.1", 2)), say("past the backlog")) && !waiting(client));
	struct rdma_cm_event request = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	CHECK(!strcmp(data, "first") && request.listen_id == listener && rdma_get_dst_port(request.id) == rdma_get_src_port(id));
	CHECK(request.param.conn.responder_resources == 5 && request.param.conn.initiator_depth == 3);
	CHECK(!rdma_reject(request.id, "no", 3));
	expect(client, RDMA_CM_EVENT_REJECTED, 28);
	CHECK(!strcmp(data, "no"));

	/* The request that found the backlog full comes again. */
	request = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	CHECK(!strcmp(data, "past the backlog") && !rdma_destroy_id(request.id));
	expect(client, RDMA_CM_EVENT_REJECTED, 28);

	CHECK(!rdma_connect(route(RDMA_PS_TCP, ip("127.1.0.1", 2)), say("never taken")));
	CHECK(poll(&(struct pollfd){server->fd, POLLIN, 0}, 1, -1) == 1 && !rdma_destroy_id(listener) && !waiting(server));
	expect(client, RDMA_CM_EVENT_REJECTED, 28);
}

static void life(void)
{
	struct rdma_event_channel *other = rdma_create_event_channel();
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTS};
	int mask;
	listen_at(RDMA_PS_TCP, ip("127.1.0.1", 3), 0);
	struct rdma_cm_id *id = route(RDMA_PS_TCP, ip("127.1.0.1", 3));
	CHECK(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(uint8_t){9}, 1) && !rdma_connect(id, say("")));
	struct rdma_cm_id *peer = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST, 0).id;
	CHECK(!rdma_accept(peer, say("yes")));
	expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
	CHECK(!strcmp(data, "yes") && !rdma_init_qp_attr(id, &attr, &mask) && attr.timeout == 9 && attr.max_rd_atomic == 3);
	const int flush_global = 1 << 8;
	attr.qp_state = IBV_QPS_INIT;
	CHECK(!rdma_init_qp_attr(id, &attr, &mask) && attr.qp_access_flags & flush_global);

	/* The event moves with its identifier. */
	CHECK(!rdma_notify(peer, IBV_EVENT_COMM_EST) && waiting(server));
	CHECK(!rdma_migrate_id(peer, other) && !waiting(server));
	expect(other, RDMA_CM_EVENT_ESTABLISHED, 0);
	FAILS(rdma_notify(peer, IBV_EVENT_COMM_EST), EISCONN);

	/* Closing a channel, as an exit does, ends its connections. */
	CHECK(!rdma_establish(id) && !close(other->fd));
	expect(client, RDMA_CM_EVENT_DISCONNECTED, 0);
	CHECK(!rdma_disconnect(id));
	expect(client, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
}

/* A port that is bound has no listener yet. */
static void early(void)
{
	struct rdma_cm_id *listener = make(server, RDMA_PS_TCP);
	CHECK(!rdma_bind_addr(listener, ip("127.1.0.1", 9)));
	CHECK(!rdma_connect(route(RDMA_PS_TCP, ip("127.1.0.1", 9)), say("")));
	expect(client, RDMA_CM_EVENT_REJECTED, 8);
	CHECK(!rdma_listen(listener, 0) && !waiting(server));
}

static void privileged_ports(void)
{
	struct __user_cap_data_struct none[2] = {0};
	struct sockaddr_in low = {AF_INET, htons(1023)};
	CHECK(!syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3}, none));
	FAILS(rdma_bind_addr(make(server, RDMA_PS_TCP), (void *)&low), EACCES);
	FAILS(rdma_resolve_addr(make(client, RDMA_PS_TCP), (void *)&low, ip("127.1.0.1", 1), 1000), EACCES);
	low.sin_port = htons(1024);
	CHECK(!rdma_bind_addr(make(server, RDMA_PS_TCP), (void *)&low));
}

/* The side that disconnects first hears of it only when the other has done so too. */
static void parting(void)
{
	listen_at(RDMA_PS_TCP, ip("127.1.0.1", 7), 0);
	struct rdma_cm_id *id = route(RDMA_PS_TCP, ip("127.1.0.1", 7));
	CHECK(!rdma_connect(id, say("")));
	struct rdma_cm_id *peer = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST, 0).id;
	CHECK(!rdma_accept(peer, say("")));
	expect(client, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
	CHECK(!rdma_establish(id) && !rdma_disconnect(id));
	expect(server, RDMA_CM_EVENT_ESTABLISHED, 0);
	expect(server, RDMA_CM_EVENT_DISCONNECTED, 0);
	CHECK(!waiting(client) && !rdma_disconnect(peer));
	expect(client, RDMA_CM_EVENT_DISCONNECTED, 0);
	CHECK(!rdma_destroy_id(id) && !rdma_destroy_id(peer));
}

/* In IPoIB's space, queue pairs, lookups and groups all have the Q_Key of the broadcast group. */
static void ipoib(void)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT};
	int mask;
	listen_at(RDMA_PS_IPOIB, ip("127.1.0.1", 8), 0);
	struct rdma_cm_id *id = route(RDMA_PS_IPOIB, ip("127.1.0.1", 8)), *member = make(client, RDMA_PS_IPOIB);
	CHECK(!rdma_init_qp_attr(id, &attr, &mask) && attr.qkey == 0xb1b && !rdma_connect(id, say("")));
	struct rdma_cm_id *peer = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST, 0).id;
	CHECK(peer->route.num_paths == 0 && !rdma_accept(peer, say("")));
	CHECK(expect(client, RDMA_CM_EVENT_ESTABLISHED, 0).param.ud.qkey == attr.qkey);
	CHECK(!rdma_bind_addr(member, ip("127.1.0.1", 0)) && !rdma_join_multicast(member, ip("239.1.1.2", 0), NULL));
	CHECK(expect(client, RDMA_CM_EVENT_MULTICAST_JOIN, 0).param.ud.qkey == attr.qkey);
}

static void native(void)
{
	struct rdma_cm_id *model = route(RDMA_PS_TCP, ip("127.1.0.1", 4)), *id = make(client, RDMA_PS_IB);
	struct ibv_sa_path_rec *path = model->route.path_rec;
	struct sockaddr_ib at = {.sib_family = AF_IB, .sib_pkey = 0xffff, .sib_sid = htobe64(RDMA_IB_PS_IB | (BASE + 4)), .sib_sid_mask = ~0ULL};
	memcpy(&at.sib_addr, &path->dgid, sizeof at.sib_addr);
	CHECK(listen_at(RDMA_PS_IB, (void *)&at, 0)->verbs);
	CHECK(!rdma_resolve_addr(id, NULL, (void *)&at, 1000));
	expect(client, RDMA_CM_EVENT_ADDR_RESOLVED, 0);

	struct ibv_path_data given = {
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = {.dgid = path->dgid, .sgid = path->sgid, .dlid = path->dlid, .slid = path->slid, .pkey = 0xffff, .qosclass_sl = htons(5), .mtu = IBV_MTU_512},
	};
	CHECK(!rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &given, sizeof given));
	expect(client, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	CHECK(!rdma_connect(id, say("with no IP header, a request has room for as many as ninety-two bytes")));
	struct rdma_cm_id *peer = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST, 0).id;
	CHECK(strstr(data, "ninety-two bytes") && peer->route.path_rec->sl == 5 && peer->route.path_rec->mtu == IBV_MTU_512);
	CHECK(rdma_get_peer_addr(peer)->sa_family == AF_IB);
}

/* Commands of random bytes, with small identifiers, fail or work, and harm nobody. */
static void nonsense(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	static char response[1024];
	CHECK(!fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	FAILS(rdma_get_cm_event(channel, &(struct rdma_cm_event *){NULL}), EAGAIN);
	int worked = 0;
	for (int i = 0; i < 20000; i++) {
		uint32_t words[128] = {rand() % 26, 400 | sizeof response << 16};
		for (int w = 2; w < 128; w++)
			words[w] = (uint32_t[]){rand() % 40, rand() % 4, AF_INET, AF_IB, RDMA_PS_TCP, rand()}[rand() % 6];
		if (rand() % 2)
			memcpy(&words[words[0] ? 2 : 4], &(void *){response}, sizeof(void *));
		worked += write(channel->fd, words, rand() % 20 ? sizeof words : rand() % sizeof words) > 0;
	}
	CHECK(worked > 100);
	rdma_destroy_event_channel(channel);
	route(RDMA_PS_TCP, ip("127.1.0.3", 5));
}

int main(void)
{
	CHECK((server = rdma_create_event_channel()) && (client = rdma_create_event_channel()));
	ports();
	refusals();
	life();
	early();
	privileged_ports();
	parting();
	ipoib();
	native();
	nonsense();
	puts("done");
}
