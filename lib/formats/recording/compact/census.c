/* A server may start threads without end, so when many have ended, those of one name become one. */
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/compact/parts.h"
#include "lib/formats/recording/stream.h"

#define ENDED_KEPT 128

struct member *census_find(const struct census *census, int64_t id)
{
	return index_find(census->by_id, &id, sizeof(id));
}

int64_t census_heir(const struct census *census, int64_t id)
{
	const struct member *member = census_find(census, id);

	return member ? member->heir->record.id : id;
}

static void define(struct census *census, const struct record_thread *record)
{
	void **slot = index_slot(&census->by_id, &record->id, sizeof(record->id));
	struct member *member = *slot;

	if (!member)
		*slot = vec_add(&census->births)->member = member = NEW(struct member);
	free((char *)member->record.name);
	free((char *)member->record.command);
	member->record = *record;
	member->record.name = mem_string(record->name);
	member->record.command = mem_string(record->command);
	member->heir = member;
}

void census_take(struct census *census, const struct record *record)
{
	if (record->kind == RECORD_PROCESS) {
		vec_add(&census->births)->process = record->process;
	} else if (record->kind == RECORD_THREAD) {
		define(census, &record->thread);
	} else {
		struct member *member = census_find(census, record->thread_end.thread);

		if (member)
			member->end_ns = record->thread_end.end_ns;
	}
}

static void merge_by_name(struct census *census)
{
	struct index *heirs = NULL;
	struct member *last = NULL;
	size_t names = 0;

	vec_each(birth, &census->births) {
		struct member *member = birth->member;

		if (!member || !member->end_ns)
			continue;
		const char *name = member->record.name;
		struct member *heir = index_find(heirs, name, strlen(name) + 1);

		if (!heir && names++ < ENDED_KEPT) {
			*index_slot(&heirs, name, strlen(name) + 1) = last = member;
			continue;
		}
		member->heir = heir = heir ? heir : last;
		free((char *)TAKE(heir->record.command)); /* it now stands for others too */
		if (member->end_ns > heir->end_ns)
			heir->end_ns = member->end_ns;
		census->merged++;
	}
	index_free(&heirs, NULL);
}

void census_settle(struct census *census)
{
	size_t ended = 0;

	vec_each(birth, &census->births)
		ended += birth->member && birth->member->end_ns;
	if (ended > ENDED_KEPT)
		merge_by_name(census);
}

static bool is_first(struct index **seen, int64_t key)
{
	void **slot = index_slot(seen, &key, sizeof(key));
	bool first = !*slot;

	*slot = seen;
	return first;
}

static void write_member(const struct census *census, const struct member *member,
			 struct stream *stream)
{
	struct record record = { .kind = RECORD_THREAD, .thread = member->record };

	record.thread.creator = census_heir(census, record.thread.creator);
	stream_put(stream, &record);
	if (member->end_ns)
		stream_put(stream, &(struct record){ .kind = RECORD_THREAD_END,
						     .thread_end = { record.thread.id,
								     .end_ns = member->end_ns } });
}

void census_write(const struct census *census, struct stream *stream)
{
	struct index *pids = NULL, *executables = NULL;

	vec_each(birth, &census->births)
		if (birth->member && birth->member->heir == birth->member)
			is_first(&pids, birth->member->record.pid);
	vec_each(birth, &census->births) {
		const struct record_process *process = &birth->process;

		if (birth->member && birth->member->heir == birth->member)
			write_member(census, birth->member, stream);
		else if (!birth->member && (is_first(&executables, process->executable) ||
					    index_find(pids, &process->pid, sizeof(process->pid))))
			stream_put(stream,
				   &(struct record){ .kind = RECORD_PROCESS, .process = *process });
	}
	index_free(&pids, NULL);
	index_free(&executables, NULL);
}

void census_release(struct census *census)
{
	vec_each(birth, &census->births) {
		if (!birth->member)
			continue;
		free((char *)birth->member->record.name);
		free((char *)birth->member->record.command);
		free(birth->member);
	}
	vec_free(&census->births);
	index_free(&census->by_id, NULL);
}
