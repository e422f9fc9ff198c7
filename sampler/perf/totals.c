#include "sampler/perf/totals.h"

#include <sys/param.h>

#include "sampler/perf/events.h"
#include "sampler/perf/family.h"

/* Descriptors are started, stopped and read one after another, so their times differ a little. */
#define UNWATCHED_PERCENT_LEAST 1

uint64_t event_total_read(struct event_set *set, size_t index, struct record_event_total *total)
{
	const struct open_event *event = &set->events.at[index];
	const struct counter *c = event_counting(event), *sampled = &event->counter;
	const struct counter *clock = event_counting(&set->events.at[EVENTS_CLOCK]);
	/* A software event never waits for the PMU, unless its group does. */
	bool always_on = c->attr.type == PERF_TYPE_SOFTWARE && sampled->attr.sample_period &&
			 !(c->attr.read_format & PERF_FORMAT_GROUP);
	uint64_t due_ns = always_on ? 0 : counter_read(clock, c).running_ns;
	struct counter_reading reading = counter_read(c, c);

	due_ns -= MIN(due_ns, set->events.at[EVENTS_CLOCK].in_pauses.running_ns);
	reading.running_ns -= event->in_pauses.running_ns;
	reading.count = (reading.count - event->in_pauses.count) * event->weight;
	total->name = event->name;
	counter_scale(reading, due_ns, &total->count, &total->running_ppm);
	if (!total->running_ppm)
		event_set_note(set, NOTE_WARNING,
			       mem_format("%s was not counted: the PMU never had room for it; ask "
					  "for fewer events%s",
					  event->name, event_set_room_advice(set)));
	return c == sampled ? reading.lost : counter_read(sampled, sampled).lost;
}

/* A cpuset can change during the run, a program can leave it, and a CPU can come online. */
void event_set_note_unwatched(struct event_set *set, const struct family *family)
{
	const struct open_event *event = &set->events.at[EVENTS_CLOCK];
	const struct counter *clock = event_counting(event);
	uint64_t ran_ns = counter_enabled_ns(clock);
	uint64_t seen_ns = family ? family_seen_ns(family) + event->in_pauses.running_ns
				  : counter_read(clock, clock).running_ns;
	uint64_t missed_ns = ran_ns - MIN(ran_ns, seen_ns);
	/* A family's time is known only up to each CPU's last record. */
	uint64_t unsure_ns = event->counter.attr.sample_period * (family ? set->cpus.allowed.n : 1);

	if (missed_ns >= unsure_ns && missed_ns * 100 >= ran_ns * UNWATCHED_PERCENT_LEAST)
		event_set_note(
			set, NOTE_WARNING,
			mem_format("%.0f%% of the CPU time has no samples or context switches, so "
				   "times on and off the CPU may be wrong: the program left its "
				   "first cpuset%s, or --cpus; record with --cpus=all%s",
				   100.0 * (double)missed_ns / (double)ran_ns,
				   set->scope.kind == SCOPE_CGROUP ? " or cgroup" : "",
				   set->scope.kind == SCOPE_CGROUP ? " --scope=machine" : ""));
}

void event_set_note_burden(struct event_set *set, struct burden burden)
{
	const struct counter *clock = &set->events.at[EVENTS_CLOCK].counter;

	vec_each(event, &set->events)
		burden.events += event->counter.attr.inherit ? event->counter.n_cpus : 0;

	char *warning = burden_warning(burden, counter_read(clock, clock).running_ns);

	if (warning)
		event_set_note(set, NOTE_WARNING, warning);
}
