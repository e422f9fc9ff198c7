/*
 * A view turns what the user asked for into a page. To add one, write report/views/NAME.c with a
 * `const struct view`, add its line to VIEWS below, and list the file in Makemodule.am.
 */
#pragma once

#include "lib/profile/load/load.h"
#include "report/page/page.h"
#include "report/page/shelf.h"

/* In the order of --help. The first is the default. */
#define VIEWS(X)          \
	X(summary_view)   \
	X(vs_perf_view)   \
	X(diff_view)      \
	X(phases_view)    \
	X(freezes_view)   \
	X(calls_view)     \
	X(flow_view)      \
	X(functions_view) \
	X(lines_view)     \
	X(annotate_view)  \
	X(callers_view)   \
	X(component_view) \
	X(threads_view)   \
	X(sched_view)     \
	X(syscalls_view)  \
	X(overview_view)  \
	X(waits_view)     \
	X(scaling_view)   \
	X(what_if_view)   \
	X(devices_view)   \
	X(tasks_view)     \
	X(messages_view)  \
	X(counters_view)  \
	X(tail_view)      \
	X(focus_view)     \
	X(jit_view)       \
	X(stacks_view)    \
	X(sql_view)       \
	X(info_view)

#define DEFAULT_INPUT "scaler.data"

struct error;

struct flag {
	const char *name;
	const char *argument; /* its name in --help; NULL if it takes none */
	const char *help;
	bool optional; /* the argument may be left out, and otherwise follows an = */
	char letter;   /* its short form, or 0 */
};

struct given_flag {
	const struct flag *flag;
	const char *value; /* "" if it has none */
};

struct aggregation;
struct grid;

/* Where real pictures are drawn. A view that is given one draws none with characters. */
struct canvas {
	void *context;
	void (*overview)(void *context, const struct grid *grid, const struct aggregation *in_time,
			 const struct aggregation *in_space);
	void (*compared)(void *context, const char *base_path, const char *new_path);
};

struct request {
	VEC(const char *) inputs; /* -i; at least one */
	VEC(const char *) operands;
	VEC(struct given_flag) flags; /* the view's own, and the one that chose it */
	struct selection selection;
	VEC(char *) selection_flags; /* as typed, for the commands that a page suggests */
	void (*progress)(double share);
	const struct canvas *canvas; /* NULL except for --html */
	const struct view *compared; /* with --diff, the view whose tables it compares; or NULL */
	shelf *shelf;
	/* Where profiles come from: profile_load, except in tests. */
	int (*load)(const char *path, const struct load_options *options, struct profile **out,
		    struct error *err);
};

struct view {
	struct flag flag;         /* chooses it */
	const struct flag *flags; /* only it takes; ends with an empty one; may be NULL */
	size_t operands_max;
	bool comparable; /* --diff can set its tables side by side */
	/* If set, --html leaves it out unless the profile has this component. */
	const char *needs_component;
	/* Returns 0, or -errno with *err filled. -EINVAL is the user's mistake: exit status 2. */
	int (*build)(const struct request *request, struct page *page, struct error *err);
};

#define DECLARE_VIEW(name) extern const struct view name;
VIEWS(DECLARE_VIEW)

/* Ends with NULL. */
extern const struct view *const views[];

/* The last value given for a flag; NULL if it was not given. */
const char *request_flag(const struct request *request, const char *name);

/* The inputs, merged, with all of the user's selection selected. The profile is the shelf's. */
int request_load(const struct request *request, struct profile **out, struct error *err);

/* Likewise, any path. The request's own first input stands for all of them. */
int request_load_path(const struct request *request, const char *path, struct profile **out,
		      struct error *err);

/* The inputs' profile, with its waits analysed. What `study` points to is the shelf's. */
int request_study(const struct request *request, struct study *study, struct error *err);

/* Suggests scaler-report on the same input and selection, with a flag. `value` may be NULL. */
void request_suggest(const struct request *request, struct page *page, const char *flag,
		     const char *value);

/* That command, for the caller to free. */
char *request_command(const struct request *request, const char *flag, const char *value);
