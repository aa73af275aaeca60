/* ucp FOLDER RANK: ranks 0 and 1 work on each other through UCP, and check every byte and value.
 * They meet through files in FOLDER. They sleep while they wait, so a lost event hangs them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum { LONGEST = 1 << 20, WORDS = 1024, BURST = 50 };

/* A window is what the peer reaches. Atomics work on its first words, and must leave the others alone. */
struct window {
	uint64_t words[WORDS];
	uint8_t bytes[LONGEST];
};

static const size_t sizes[] = {1, 24, 60, 200, 3000, 70000, LONGEST};
static const ucp_request_param_t plain;

static int rank;
static const char *folder;
static ucp_worker_h worker;
/* Messages take an endpoint whose peer may fail, so that UCX uses keys that it can invalidate. Such an endpoint has no atomics. */
static ucp_ep_h ep, fallible;
static ucp_rkey_h rkey;
static struct window *own, *remote;
static uint8_t out[LONGEST], in[LONGEST];

#define CHECK(condition) \
	do { \
		if (!(condition)) { \
			fprintf(stderr, "rank %d, line %d: %s is false\n", rank, __LINE__, #condition); \
			exit(1); \
		} \
	} while (0)

static ucs_status_t await(ucs_status_ptr_t request)
{
	if (!UCS_PTR_IS_PTR(request))
		return UCS_PTR_STATUS(request);
	ucs_status_t status;
	while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
		if (!ucp_worker_progress(worker) && ucp_request_check_status(request) == UCS_INPROGRESS)
			CHECK(ucp_worker_wait(worker) == UCS_OK);
	ucp_request_free(request);
	return status;
}

#define DO(request) CHECK(await(request) == UCS_OK)

/* swap gives the peer some bytes through a file, and returns the peer's. */
static void *swap(const char *name, const void *bytes, size_t size)
{
	char path[4096], draft[4100];
	snprintf(path, sizeof(path), "%s/%s%d", folder, name, rank);
	snprintf(draft, sizeof(draft), "%s.new", path);
	FILE *file = fopen(draft, "w");
	CHECK(file && fwrite(bytes, size, 1, file) == 1 && !fclose(file) && !rename(draft, path));
	snprintf(path, sizeof(path), "%s/%s%d", folder, name, !rank);
	while (!(file = fopen(path, "r")))
		if (!ucp_worker_progress(worker))
			usleep(1000);
	void *theirs = malloc(1 << 16);
	CHECK(fread(theirs, 1, 1 << 16, file) > 0 && !fclose(file));
	return theirs;
}

static void exchange(size_t size)
{
	ucs_status_ptr_t receive = ucp_tag_recv_nbx(worker, in, size, 1, -1, &plain);
	DO(ucp_tag_send_nbx(fallible, out, size, 1, &plain));
	DO(receive);
}

/* After a barrier, all that each rank has done to the other has happened. */
static void barrier(void)
{
	DO(ucp_worker_flush_nbx(worker, &plain));
	exchange(0);
}

static uint8_t byte_of(size_t i, size_t seed) { return (i * 2654435761u + seed * 40503) >> 7; }

static void fill(uint8_t *bytes, size_t size, size_t seed)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = byte_of(i, seed);
}

static void compare(const uint8_t *bytes, size_t size, size_t seed)
{
	for (size_t i = 0; i < size; i++)
		CHECK(bytes[i] == byte_of(i, seed));
}

static void message(size_t size)
{
	fill(out, size, size + rank);
	exchange(size);
	compare(in, size, size + !rank);
}

/* The fence must keep the first put from landing on the second. */
static void put_and_get(size_t size)
{
	memset(in, 0, size);
	fill(out, size, 2 * size + rank);
	DO(ucp_put_nbx(ep, in, size, (uintptr_t)remote->bytes, rkey, &plain));
	CHECK(ucp_worker_fence(worker) == UCS_OK);
	DO(ucp_put_nbx(ep, out, size, (uintptr_t)remote->bytes, rkey, &plain));
	barrier();
	compare(own->bytes, size, 2 * size + !rank);
	CHECK(size == LONGEST || own->bytes[size] == 0);
	DO(ucp_get_nbx(ep, in, size, (uintptr_t)remote->bytes, rkey, &plain));
	compare(in, size, 2 * size + rank);
	barrier();
}

/* More messages than UCX's CQs and receive queues have slots. */
static void flood(void)
{
	for (uint32_t first = 0; first < 100 * BURST; first += BURST) {
		uint32_t got[BURST];
		ucs_status_ptr_t receives[BURST];
		for (int i = 0; i < BURST; i++)
			receives[i] = ucp_tag_recv_nbx(worker, &got[i], sizeof(*got), 2, -1, &plain);
		for (uint32_t n = first; n < first + BURST; n++)
			DO(ucp_tag_send_nbx(ep, &n, sizeof(n), 2, &plain));
		for (int i = 0; i < BURST; i++) {
			DO(receives[i]);
			CHECK(got[i] == first + i);
		}
	}
}

/* atomic does one operation to the peer's window, and to a model of it. Both are little-endian. */
static void atomic(uint8_t *model, size_t offset, size_t size, ucp_atomic_op_t op, uint64_t operand, int fetch, int match)
{
	uint64_t old = 0, result = 0, compared, *argument = &operand;
	memcpy(&old, model + offset, size);
	uint64_t after[] = {
		[UCP_ATOMIC_OP_ADD] = old + operand, [UCP_ATOMIC_OP_SWAP] = operand,     [UCP_ATOMIC_OP_CSWAP] = match ? operand : old,
		[UCP_ATOMIC_OP_AND] = old & operand, [UCP_ATOMIC_OP_OR] = old | operand, [UCP_ATOMIC_OP_XOR] = old ^ operand,
	};
	memcpy(model + offset, &after[op], size);
	if (op == UCP_ATOMIC_OP_CSWAP) {
		memcpy(&result, &operand, size);
		compared = old ^ !match;
		argument = &compared;
	}
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | (fetch ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0),
		.datatype = ucp_dt_make_contig(size),
		.reply_buffer = &result,
	};
	DO(ucp_atomic_op_nbx(ep, op, argument, 1, (uintptr_t)remote + offset, rkey, &param));
	if (fetch && result != old) {
		fprintf(stderr, "atomic operation %d on %zu bytes found %#lx, not %#lx\n", op, size, result, old);
		exit(1);
	}
	CHECK(ucp_worker_fence(worker) == UCS_OK);
}

/* Both ranks do the same, so each one's window must end as its model of the other's. */
static void atomics(void)
{
	uint8_t model[sizeof(own->words)];
	uint64_t operand = 1;
	fill(model, sizeof(model), 9);
	memcpy(own->words, model, sizeof(model));
	barrier();
	for (size_t size = 4; size <= 8; size += 4)
		for (ucp_atomic_op_t op = 0; op < UCP_ATOMIC_OP_LAST; op++)
			for (int round = 0; round < 2; round++) {
				int fetch = round || op == UCP_ATOMIC_OP_SWAP || op == UCP_ATOMIC_OP_CSWAP;
				operand = operand * 6364136223846793005u + 1442695040888963407u;
				atomic(model, size == 4 ? 8 * op + 4 * round : 64 + 8 * op, size, op, operand, fetch, round);
			}
	barrier();
	CHECK(!memcmp(own->words, model, sizeof(model)));
}

static void ignore_failure(void *arg, ucp_ep_h failed, ucs_status_t status) {}

static void meet(void)
{
	ucp_address_t *address;
	size_t size;
	CHECK(ucp_worker_get_address(worker, &address, &size) == UCS_OK);
	ucp_ep_params_t params = {
		.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
		.address = swap("address", address, size),
		.err_mode = UCP_ERR_HANDLING_MODE_PEER,
		.err_handler.cb = ignore_failure,
	};
	CHECK(ucp_ep_create(worker, &params, &fallible) == UCS_OK);
	params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
	CHECK(ucp_ep_create(worker, &params, &ep) == UCS_OK);
	barrier();
}

static ucp_mem_h share_window(ucp_context_h context)
{
	ucp_mem_h memory;
	void *packed;
	size_t size;
	own = calloc(1, sizeof(*own));
	ucp_mem_map_params_t params = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH, .address = own, .length = sizeof(*own)};
	CHECK(ucp_mem_map(context, &params, &memory) == UCS_OK);
	CHECK(ucp_rkey_pack(context, memory, &packed, &size) == UCS_OK);
	CHECK(ucp_ep_rkey_unpack(ep, swap("key", packed, size), &rkey) == UCS_OK);
	remote = *(struct window **)swap("window", &own, sizeof(own));
	return memory;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	folder = argv[1];
	rank = atoi(argv[2]);
	ucp_context_h context;
	ucp_params_t params = {
		.field_mask = UCP_PARAM_FIELD_FEATURES,
		.features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP,
	};
	CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
	CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK);
	meet();
	ucp_mem_h memory = share_window(context);
	ucp_ep_print_info(ep, stdout);
	ucp_worker_print_info(worker, stdout);

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		message(sizes[i]);
		put_and_get(sizes[i]);
	}
	atomics();
	flood();
	barrier();

	DO(ucp_worker_flush_nbx(worker, &plain));
	swap("done", "", 1);
	ucp_rkey_destroy(rkey);
	await(ucp_ep_close_nbx(fallible, &(ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE}));
	swap("closed", "", 1);
	CHECK(ucp_mem_unmap(context, memory) == UCS_OK);
	ucp_worker_destroy(worker);
	ucp_cleanup(context);
	puts("all checked");
}
