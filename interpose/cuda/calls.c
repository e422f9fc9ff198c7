/* The program's calls that launch, copy or wait, whether to the runtime or to the driver. */
#include <fnmatch.h>
#include <pthread.h>

#include "interpose/cuda/injection.h"

#define IDS_MAX 2048            /* of a domain's functions; CUDA 13 has 807 */
#define REMEMBERED (128U << 10) /* calls; CUPTI numbers them all, and not only those heard */
#define FLUSH_NS 100000000      /* so that a program that is killed loses little */

enum role {
	ISSUES = 1,
	WAITS = 2,
	NAMES_KERNEL = 4,
	ENDS_CONTEXT = 8,
};

/* The first that matches holds. */
static const struct {
	const char *glob;
	uint8_t role;
} roles[] = {
	{ "*LaunchHostFunc*", 0 },
	{ "*LaunchKernel*", ISSUES | NAMES_KERNEL },
	{ "*Launch*", ISSUES },
	{ "*Memcpy*Node*", 0 },
	{ "*Memset*Node*", 0 },
	{ "*Memcpy*Async*", ISSUES },
	{ "*Memcpy*", ISSUES | WAITS },
	{ "*Memset*", ISSUES },
	{ "*Synchronize*", WAITS },
	{ "cudaDeviceReset*", ENDS_CONTEXT },
	{ "cuCtxDestroy*", ENDS_CONTEXT },
	{ "cuDevicePrimaryCtxRe[ls]*", ENDS_CONTEXT },
};

struct call {
	uint32_t correlation;
	enum call_fate fate;
	struct arena_origin origin;
	uint64_t stamp_ns, returned;
};

static uint8_t role_by_id[2][IDS_MAX]; /* the driver's, and the runtime's */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct call remembered[REMEMBERED];

/* A call of the runtime's makes calls of the driver's, and only the outermost is the program's. */
static __thread struct call outermost;
static __thread unsigned depth;

static uint8_t *role_of(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	return &role_by_id[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id % IDS_MAX];
}

static void enable_domain(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
	for (CUpti_CallbackId id = 1; id < IDS_MAX; id++) {
		const char *name = NULL;
		size_t i = 0, count = sizeof(roles) / sizeof(*roles);

		if (cupti.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
			continue;
		while (i < count && fnmatch(roles[i].glob, name, 0) != 0)
			i++;
		*role_of(domain, id) = i < count ? roles[i].role : 0;
		if (*role_of(domain, id))
			cupti.cuptiEnableCallback(1, subscriber, domain, id);
	}
}

void calls_enable(CUpti_SubscriberHandle subscriber)
{
	enable_domain(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
	enable_domain(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
}

static void remember(uint32_t correlation)
{
	outermost.correlation = correlation;
	outermost.returned = scaler_host->now();
	pthread_mutex_lock(&lock);
	remembered[correlation % REMEMBERED] = outermost;
	pthread_mutex_unlock(&lock);
}

enum call_fate calls_recall(uint32_t correlation, struct arena_operation *operation)
{
	pthread_mutex_lock(&lock);

	struct call call = remembered[correlation % REMEMBERED];

	pthread_mutex_unlock(&lock);
	operation->origin = call.origin;
	operation->queued_ns = call.stamp_ns;
	operation->returned = call.returned;
	return call.correlation == correlation ? call.fate : CALL_FORGOTTEN;
}

static void enter(const CUpti_CallbackData *call, uint8_t role)
{
	const char *name =
		(role & NAMES_KERNEL) && call->symbolName ? call->symbolName : call->functionName;

	outermost.fate = scaler_host->origin(&outermost.origin, scaler_host->name(name))
				 ? CALL_RECORDED
				 : CALL_PAUSED;
	cupti.cuptiGetTimestamp(&outermost.stamp_ns);
}

static void end_wait(const CUpti_CallbackData *call)
{
	static uint64_t flushed_ns;
	uint64_t now_ns = 0;

	if (outermost.fate == CALL_RECORDED)
		scaler_host->send(
			&(struct arena_operation){ .origin = outermost.origin,
						   .kind = ARENA_DEVICE_WAIT,
						   .name = scaler_host->name(call->functionName) });
	cupti.cuptiGetTimestamp(&now_ns);
	if (now_ns - __atomic_load_n(&flushed_ns, __ATOMIC_RELAXED) < FLUSH_NS)
		return;
	__atomic_store_n(&flushed_ns, now_ns, __ATOMIC_RELAXED);
	activity_flush(false);
}

/* The call within which the driver started has an exit, but had no entry. */
void calls_hear(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
	const CUpti_CallbackData *call = data;
	uint8_t role = *role_of(domain, id);
	bool enters = call->callbackSite == CUPTI_API_ENTER;

	(void)unused;
	if (role == ENDS_CONTEXT && enters)
		activity_flush(false);
	if (role == ENDS_CONTEXT || (!enters && !depth))
		return;
	if (enters && !depth++)
		enter(call, role);
	if (role & ISSUES)
		remember(call->correlationId);
	if (!enters && !--depth && (role & WAITS))
		end_wait(call);
}
