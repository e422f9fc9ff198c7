#include "report/exports/common.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "report/page/names.h"

const char *const stack_time_names[STACK_TIMES] = { "cpu", "off-cpu", "wall", "active" };

char *export_name(const char *name, const char *reserved)
{
	CLEANUP(freep) char *valid = name_inert(name);
	char *escaped = mem_zeroed(strlen(valid) + 1, strlen("\\xNN")), *end = escaped;

	for (const unsigned char *at = (unsigned char *)valid; *at; at++) {
		if (strchr(reserved, *at))
			end += sprintf(end, "\\x%02x", *at);
		else
			*end++ = (char)*at;
	}
	return escaped;
}

void export_warn(const struct profile *profile)
{
	vec_each(note, &profile->notes) {
		CLEANUP(freep) char *text = name_printable(note->text);

		if (note->level == NOTE_WARNING)
			fprintf(stderr, "scaler-report: warning: %s\n", text);
	}
	if (segments_note(profile))
		fprintf(stderr, "scaler-report: warning: %s\n", segments_note(profile));
}

bool stack_source_has(const struct stack_source *source, enum stack_time time)
{
	return time == STACKS_CPU || source->profile->has_calls;
}

int stack_source_load(struct stack_source *source, const struct export_job *job, struct error *err)
{
	while (*job->variant && strcmp(job->variant, stack_time_names[source->chosen]) != 0)
		if (++source->chosen == STACK_TIMES)
			return error_set(err, -EINVAL,
					 "stacks are of cpu, off-cpu, wall or active, not '%s'",
					 job->variant);

	struct study study = { 0 };
	int rc = request_study(job->request, &study, err);

	if (rc < 0)
		return rc;
	source->profile = study.profile;
	if (!*job->variant && study.profile->has_calls)
		source->chosen = STACKS_ACTIVE;
	if (!stack_source_has(source, source->chosen))
		return error_set(err, -ENODATA,
				 "only a recording has %s time; this input has just samples",
				 job->variant);
	flames_for_export(&source->flames, study.profile, study.waits, source->by_line);
	export_warn(source->profile);
	return 0;
}

void stack_source_release(struct stack_source *source)
{
	flames_release(&source->flames);
}

static uint64_t whole(double time)
{
	return time > 0 ? (uint64_t)fmin(round(time), 0x1p61) : 0;
}

uint64_t frame_time(const struct flame *frame, enum stack_time time)
{
	return (time != STACKS_OFF_CPU ? whole(frame->self_ns[FLAME_ON_CPU]) : 0) +
	       (time != STACKS_CPU ? whole(frame->self_ns[FLAME_OFF_CPU] -
					   (time == STACKS_ACTIVE ? frame->idle_ns : 0))
				   : 0);
}

char *frame_name(const struct flame *frame)
{
	if (frame->kind != FLAME_FUNCTION)
		return mem_string(frame->name);
	if (!*frame->name || !strcmp(frame->name, NAME_UNKNOWN))
		return mem_format(*frame->component->name == '[' ? "%s" : "[%s]",
				  frame->component->name);
	return demangle(frame->name, DEMANGLE_SHORT);
}

enum link_kind link_kind(const struct link *link)
{
	const struct record_operation *sum = &link->operation->sum;

	if (sum->kind == OPERATION_IDLE)
		return LINK_TASK + MIN(sum->peer, IDLE_FORK);
	if (kind_is_of_mpi(sum->kind))
		return sum->kind == OPERATION_RECEIVE ? LINK_MESSAGE : LINK_ARRIVAL;
	return operation_is_wait(link->operation) ? LINK_WAKE : LINK_LAUNCH;
}

const char *link_name(const struct link *link)
{
	static const char *const names[] = { "launch", "wake",     "message", "arrival",
					     "task",   "taskwait", "barrier", "fork" };

	return names[link_kind(link)];
}

static int earlier_link(const void *a, const void *b)
{
	return COMPARE(((const struct link *)a)->from_ns, ((const struct link *)b)->from_ns);
}

static void find_links(struct trace_source *source)
{
	struct place *const *placed = source->places.of_thread.at;

	profile_each(run, &source->profile->selected) {
		int64_t shift_ns = add_saturating(run->offset_ns, -MAX(run->start.start_ns, 0));
		link_list own = { 0 };

		operations_link(run, &own);
		vec_each(link, &own) {
			link->from_ns = add_saturating(link->from_ns, shift_ns);
			link->to_ns = add_saturating(link->to_ns, shift_ns);
			if (placed[link->from->index] && placed[link->to->index] &&
			    link->from_ns >= 0 && link->to_ns <= spool_end(source->spool))
				*vec_add(&source->links) = *link;
		}
		vec_free(&own);
	}
	vec_sort(&source->links, earlier_link);
}

int trace_source_load(struct trace_source *source, const struct export_job *job, bool functions,
		      struct error *err)
{
	source->spool = spool_new(functions);

	int rc = request_load(job->request, &source->profile, err)
			 ?: segments_lay(source->profile, spool_add, source->spool, err);

	if (rc < 0)
		return rc;
	places_find(&source->places, source->profile, spool_has_thread, source->spool);
	if (!source->places.all.n)
		return error_set(err, -ENODATA, "no thread has any time to export");
	find_links(source);
	export_warn(source->profile);
	return 0;
}

void trace_source_release(struct trace_source *source)
{
	vec_free(&source->links);
	places_release(&source->places);
	spool_free(source->spool);
}
