#include "lib/analysis/requests/service.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"

/* From `time_ns` to the next step, a thread has `open` requests. */
struct step {
	int64_t time_ns;
	double open, before_ns; /* the second: the time of all its requests up to here */
};

struct server {
	VEC(struct step) steps;
	bool serves;
};

static void add_window(struct service *service, const struct thread *thread, int64_t start_ns,
		       int64_t end_ns, double weight)
{
	struct server *server = &service->servers[thread->index];

	*vec_add(&server->steps) = (struct step){ start_ns, .open = weight };
	*vec_add(&server->steps) = (struct step){ end_ns, .open = -weight };
	server->serves = service->has_servers = true;
}

/* These return how many requests the windows stand for. */
static double add_kept(struct service *service, const struct timeline *timeline)
{
	double count = 0;

	vec_each(span, &timeline->spans) {
		if (span->record.flags & (SPAN_FOCUS | SPAN_BARE))
			continue;
		count += (double)span->record.weight;
		vec_each(step, &span->steps)
			if (step->kind == STEP_LEG)
				add_window(service, step->thread, step->start_ns, step->end_ns,
					   (double)span->record.weight);
	}
	return count;
}

static double add_singles(struct service *service, const struct timeline *timeline)
{
	double count = 0;

	vec_each(iteration, &timeline->iterations) {
		if (!iteration->thread || iteration->record.count != 1)
			continue;
		add_window(service, iteration->thread, iteration->record.start_ns,
			   iteration->record.end_ns, 1);
		count++;
	}
	return count;
}

static int earlier_step(const void *a, const void *b)
{
	return COMPARE(((const struct step *)a)->time_ns, ((const struct step *)b)->time_ns);
}

static double spent_by(const struct step *step, int64_t time_ns)
{
	return step->before_ns + step->open * ((double)time_ns - (double)step->time_ns);
}

static void integrate(struct server *server)
{
	vec_sort(&server->steps, earlier_step);
	for (size_t i = 1; i < server->steps.n; i++) {
		struct step *step = &server->steps.at[i];

		step->before_ns = spent_by(step - 1, step->time_ns);
		step->open += step[-1].open;
	}
}

static double spent_until(const struct server *server, int64_t time_ns)
{
	size_t after = count_upto(&server->steps, .time_ns, time_ns);

	return after ? spent_by(&server->steps.at[after - 1], time_ns) : 0;
}

/* A wait lengthens every request that its thread has open. */
static double delay_of(const struct service *service, const struct wait *wait, bool has_switches)
{
	const struct server *server = &service->servers[wait->thread->index];
	int64_t start_ns = has_switches ? wait->off_start_ns : wait->start_ns;
	int64_t length_ns = has_switches ? wait->off_ns : wait->duration_ns;

	if (wait->count > 0 || wait->kind == WAIT_PREEMPTED)
		return 0;
	return spent_until(server, add_saturating(start_ns, length_ns)) -
	       spent_until(server, start_ns);
}

static void add_delay(struct service *service, struct index **delays, const struct wait *wait,
		      double ns)
{
	void **slot = index_pair_slot(delays, wait->site, wait->stack);
	struct delay *delay = *slot = *slot ?: NEW(struct delay);

	service->waited_ns[wait->site->index] += ns;
	*delay = (struct delay){ wait, delay->ns + ns };
	if (delay->ns > service->worst.ns)
		service->worst = *delay;
}

static void add_delays(struct service *service, const struct profile *profile, double requests)
{
	struct index *delays = NULL;

	each_interval(interval, run, profile)
	{
		vec_each(wait, &interval->waits) {
			double ns = delay_of(service, wait, profile->has_switches) / requests;

			if (wait->site && ns > 0)
				add_delay(service, &delays, wait, ns);
		}
	}
	index_free(&delays, free);
}

static void add_counts(struct service *service, const struct run *run)
{
	vec_each(iteration, &run->timeline->iterations) {
		const struct record_iteration *record = &iteration->record;

		service->kind = run->timeline->iteration_kind;
		service->count += (double)record->count;
		service->mean_ns += (double)record->total_ns;
		service->from_ns = MIN(service->from_ns,
				       add_saturating(record->start_ns, -run->start.start_ns));
		service->to_ns =
			MAX(service->to_ns, add_saturating(record->end_ns, -run->start.start_ns));
		if (iteration->thread)
			service->servers[iteration->thread->index].serves = service->has_servers =
				true;
	}
}

void service_init(struct service *service, const struct profile *profile)
{
	double windows = 0;

	*service = (struct service){ .from_ns = INT64_MAX };
	profile_each(run, &profile->selected)
		profile_each(thread, &run->threads)
			service->threads = MAX(service->threads, thread->index + 1);
	service->servers = mem_zeroed(service->threads, sizeof(*service->servers));
	service->waited_ns = mem_zeroed(profile->sites.n, sizeof(*service->waited_ns));
	profile_each(run, &profile->selected) {
		double kept = add_kept(service, run->timeline);

		windows += kept > 0 ? kept : add_singles(service, run->timeline);
		add_counts(service, run);
	}
	service->mean_ns /= service->count;
	if (windows == 0)
		return;
	for (size_t i = 0; i < service->threads; i++)
		integrate(&service->servers[i]);
	add_delays(service, profile, windows);
}

void service_release(struct service *service)
{
	for (size_t i = 0; i < service->threads; i++)
		vec_free(&service->servers[i].steps);
	free(service->servers);
	free(service->waited_ns);
}

static bool serves(const struct thread *thread, const void *context)
{
	const struct service *service = context;

	return !service->has_servers ||
	       (thread->index < service->threads && service->servers[thread->index].serves);
}

/* With `waits`, what makes up latency; without, only work. */
static struct ledger *ledger_of_request(const struct service *service,
					const struct profile *profile, bool waits)
{
	CLEANUP(freep) struct site_weight *weights = mem_zeroed(profile->sites.n, sizeof(*weights));

	for (size_t i = 0; i < profile->sites.n; i++)
		weights[i] = (struct site_weight){
			.cpu = 1,
			.preempted = waits,
			.blocked_ns = waits ? service->waited_ns[i] * service->count : 0
		};
	struct ledger *ledger = ledger_of_profile(profile, weights);

	ledger_divide(ledger, service->count);
	ledger->units = service->count;
	ledger->wall_ns = waits ? service->mean_ns : ledger_sum(ledger, MEASURE_CPU);
	return ledger;
}

static void add_ledgers(struct ledger *whole, struct profile *profile, size_t run)
{
	CLEANUP(service_release) struct service service;

	profile_select(profile, &(struct selection){ .run = run });
	service_init(&service, profile);
	if (service.count == 0)
		return;
	profile_select(profile, &(struct selection){ MAX(service.from_ns, 0), service.to_ns, run,
						     serves, .context = &service });
	whole->iteration_kind = service.kind;
	whole->per_request[BASIS_LATENCY] = ledger_of_request(&service, profile, true);
	if (service.kind != ITERATION_PROGRESS)
		whole->per_request[BASIS_COST] = ledger_of_request(&service, profile, false);
	profile_select(profile, &(struct selection){ .run = run });
}

void service_add_ledgers(struct profile *profile, const struct side_runs *runs)
{
	bool any = false;

	profile_each(run, &profile->runs)
		any |= run->timeline->iterations.n > 0;
	for (size_t i = 0; any && i < runs->ledgers.n; i++)
		add_ledgers(runs->ledgers.at[i], profile, runs->ended.at[i].number);
}
