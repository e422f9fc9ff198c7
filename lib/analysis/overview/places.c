#include "lib/analysis/overview/places.h"

#include <inttypes.h>

#include "lib/base/util.h"

struct member {
	const char *host;
	const struct job_part *part;
	const struct thread *thread;
};

static int by_place(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	return strverscmp(a->host, b->host) ?: COMPARE(a->thread->run, b->thread->run)
		       ?: COMPARE(a->thread->pid, b->thread->pid)
		       ?: COMPARE(a->thread->index, b->thread->index);
}

static struct place *add_place(struct places *places, struct place *parent, enum node_kind kind,
			       char *name)
{
	struct place *place = NEW(struct place);

	place->kind = kind;
	place->name = name;
	place->order = (int64_t)places->all.n;
	place->number = places->counts[kind]++;
	place->parent = parent;
	return *vec_add(&places->all) = place;
}

static char *process_name(const struct thread *thread)
{
	const struct component *program = thread->process ? thread->process->executable : NULL;

	return mem_format("%s %" PRId64,
			  program         ? program->name
			  : *thread->name ? thread->name
					  : "process",
			  thread->pid);
}

static char *thread_name(const struct thread *thread)
{
	if (thread->device)
		return mem_string(thread->name);
	return mem_format("%s %" PRId64, *thread->name ? thread->name : "thread", thread->tid);
}

static void add_members(struct places *places, const struct member *members, size_t count)
{
	struct place *host = NULL, *rank = NULL, *process = NULL;

	for (const struct member *at = members; at < members + count; at++) {
		const struct thread *thread = at->thread;
		bool new_host = at == members || strcmp(at[-1].host, at->host) != 0;
		bool new_part = new_host || at[-1].part != at->part;

		if (new_host)
			host = add_place(places, NULL, NODE_HOST, mem_string(at->host));
		if (new_part)
			rank = at->part ? add_place(places, host, NODE_RANK,
						    mem_string(at->part->name))
					: host;
		if (new_part || at[-1].thread->pid != thread->pid)
			process = add_place(places, rank, NODE_PROCESS, process_name(thread));

		struct place *own = add_place(places, process, NODE_THREAD, thread_name(thread));

		own->thread = thread;
		places->of_thread.at[thread->index] = own;
	}
}

void places_find(struct places *places, const struct profile *profile,
		 bool (*wanted)(const struct thread *thread, const void *context),
		 const void *context)
{
	VEC(struct member) members = { 0 };

	profile_each(thread, &profile->threads) {
		const struct job_part *part = profile->runs.at[thread->run]->part;
		const char *host = part ? part->host : profile_fact(profile, "host");

		vec_add(&places->of_thread);
		if (wanted(thread, context))
			*vec_add(&members) =
				(struct member){ host && *host ? host : "host", part, thread };
	}
	vec_sort(&members, by_place);
	if (members.n)
		add_members(places, members.at, members.n);
	vec_free(&members);
}

const struct place *place_above(const struct place *place, enum node_kind kind)
{
	while (place && place->kind != kind)
		place = place->parent;
	return place;
}

void places_release(struct places *places)
{
	profile_each(place, &places->all) {
		free(place->name);
		free(place);
	}
	vec_free(&places->all);
	vec_free(&places->of_thread);
}
