/*
 * Makes a profile from a recording or a perf.data. Reading streams: memory follows threads, sites
 * and functions, not events. An analysis that needs more than totals passes an observer.
 */
#pragma once

#include "lib/profile/span.h"

struct error;
struct perf_item;
struct perf_reader;
struct recording;

/* All zeroes selects everything. */
struct selection {
	/* From each run's start; a to_ns of 0 is its end. An epoch that is cut counts in part. */
	int64_t from_ns, to_ns;
	size_t run; /* counted from 1; 0 averages all */
	/* Asked when a thread is defined, and again when it is renamed. May be NULL. */
	bool (*keep_thread)(const struct thread *thread, const void *context);
	const void *context;
	struct job_choice parts;
	/* If set, these spans' rows and samples stand in for those of the epochs. */
	const struct span_choice *spans;
};

struct joined_sample {
	int64_t time_ns;
	const struct thread *thread;
	const struct site *site;         /* its context; NULL where no shim saw the thread */
	const struct function *function; /* at its address; never NULL */
	const struct event *event;
	double period;
	double weight; /* the period, if this is the profile's main event; else 0 */
	double ns;     /* about the time on the CPU that it stands for; 0 if none, or unknown */
	bool kernel;
	/* The function and then its callers, if the observer wants stacks; at least one. */
	const struct function *const *stack;
	size_t depth;
	const struct perf_item *item;
};

/* A record_waker, with its ids resolved. What its source does not have is NULL. */
struct waker {
	enum wake_source source;
	const struct thread *thread;
	const struct site *site;
	const char *outsider; /* the profile's; NULL also if its name is unknown */
};

/* A wait, a sum of waits or a stretch, with all its ids resolved. What it lacks is NULL. */
struct joined_wait {
	const struct thread *thread;
	const struct site *site;
	const struct record_wait *wait;       /* a sum if it has a count */
	const struct record_stretch *stretch; /* if it is no wait */
	struct waker waker;
	const struct site *holder_site;
	const char *name; /* of its descriptor; the profile's */
};

/*
 * Is told of what lies in the selection, in the recording's order: for each epoch, `epoch`, then
 * its samples, then its rows. Any function may be NULL. Times are on the recording's clock, and
 * rows are as recorded: neither cut to the range nor averaged. The threads, sites and functions
 * belong to the profile being made; their names are set, but their figures are not final.
 * A perf.data has one run and no epochs.
 */
struct observer {
	void *context;
	bool wants_stacks;
	bool knows_parts; /* it sets the runs of a job's parts on one clock, by their offset_ns */
	void (*run)(void *context, const struct run *run); /* its end is not yet known */
	void (*run_end)(void *context);
	void (*epoch)(void *context, int64_t start_ns, int64_t end_ns);
	void (*sample)(void *context, const struct joined_sample *sample);
	void (*calls)(void *context, const struct thread *thread, const struct site *site,
		      const struct record_calls *row);
	void (*off_cpu)(void *context, const struct thread *thread, const struct site *site,
			const struct record_off_cpu *row);
	void (*stretch)(void *context, const struct thread *thread, const struct site *site,
			const struct record_stretch *stretch);
	/* The waker's thread and site are NULL where none was seen. */
	void (*wait)(void *context, const struct thread *thread, const struct site *site,
		     const struct record_wait *wait, const struct thread *waker,
		     const struct site *waker_site);
	void (*any_wait)(void *context, const struct joined_wait *wait);
	/* Follows `epoch`, if that was paused, wholly or in part, or is folded. */
	void (*gap)(void *context, int64_t start_ns, const struct record_epoch *epoch);
	/* The holder is NULL if it is unknown. */
	void (*held)(void *context, const struct thread *thread, const struct site *site,
		     const struct record_held *held, const struct thread *holder);
	/* Follows `stretch`, if the scheduler's tracepoints saw how that ended. */
	void (*woken)(void *context, const struct thread *thread, const struct site *site,
		      const struct record_stretch *stretch, const struct waker *waker);
	/* Also for a perf.data with those tracepoints, where `site` is NULL. */
	void (*wakes)(void *context, const struct thread *thread, const struct site *site,
		      const struct record_wakes *row, const struct waker *waker);
	void (*syscalls)(void *context, const struct thread *thread, const struct site *site,
			 const struct record_syscalls *row, const char *name); /* the profile's */
	/*
	 * Those that ended in the range, in order. These three run some seconds ahead of the
	 * epochs. The thread is NULL for a group that several ended.
	 */
	void (*iteration)(void *context, const struct thread *thread,
			  const struct record_iteration *iteration);
	void (*latency)(void *context, const struct record_latency *bucket);
	void (*span)(void *context, const struct span *span);
};

struct load_options {
	const char *const *more_paths; /* recordings to merge with the first */
	size_t more_count;
	struct selection selection;
	struct observer observer;
	void (*progress)(double share); /* called now and then; may be NULL */
};

/*
 * Reads a recording's folder, a folder of parts, a perf.data or perf stat's output. Damage past the
 * beginning gives a profile of what came before it, with a note.
 */
int profile_load(const char *path, const struct load_options *options, struct profile **out,
		 struct error *err);

/* Whether profile_load would read a path as perf's. */
bool profile_is_perf_data(const char *path);

/* The same as profile_load, from a source that is open and stays the caller's. */
int profile_from_recording(struct recording *recording, const struct load_options *options,
			   struct profile **out, struct error *err);
/* Takes the job's contents. */
int profile_from_job(struct job *job, const struct load_options *options, struct profile **out,
		     struct error *err);
int profile_from_perf(struct perf_reader *reader, const struct load_options *options,
		      struct profile **out, struct error *err);
int profile_from_stat(const char *bytes, size_t size, const struct load_options *options,
		      struct profile **out, struct error *err);
