/* Places in the code, and the call stacks that are made of them. Each exists once in a profile. */
#pragma once

#include "lib/profile/profile.h"

/* A source file, as it was while recording. */
struct source_file {
	const char *path;
	int64_t size, hash; /* as in record_source; the size is -1 if they are unknown */
	bool newer;
	bool of_the_system; /* a header, or a language's own library */
};

/* One function's part in a location. */
struct frame {
	const char *function;           /* as linked, or qualified */
	const struct source_file *file; /* NULL if unknown */
	int line;                       /* 0 if unknown */
};

/* An instruction of an object; or, for code that has no file, a whole function. */
struct location {
	size_t index;
	struct function *function;
	uint64_t offset;          /* in its file: the same in each part of a job, unlike `index` */
	struct site *site;        /* if this is a call that the shim has seen; else NULL */
	struct tally *tally;      /* of the selected samples; NULL without hardware counters */
	VEC(struct frame) frames; /* inlined ones first, `function` last; none without lines */
	bool interpreted;         /* a line of a function that the component interprets */
	enum tier tier;
};

/* A location, and how it was reached. */
struct stack {
	size_t index;
	const struct stack *caller; /* NULL for the outermost that is known */
	const struct location *location;
	enum reach reach;
	enum role role;
};

struct location *profile_add_location(struct profile *profile);

/* These add what is new. A stack has its caller's reach; `reach` is for one without a caller. */
struct location *profile_location_of(struct profile *profile, struct function *function);
const struct stack *profile_stack(struct profile *profile, const struct stack *caller,
				  const struct location *location, enum reach reach);
struct source_file *profile_source_file(struct profile *profile, const char *path);

static inline struct function *stack_function(const struct stack *stack)
{
	return stack->location->function;
}

static inline struct component *stack_component(const struct stack *stack)
{
	return stack->location->function->component;
}

static inline bool stack_in_kernel(const struct stack *stack)
{
	return !strcmp(stack_component(stack)->name, COMPONENT_KERNEL);
}

/* Whether it tells more than the sampled address. Accepts NULL. */
static inline bool stack_has_callers(const struct stack *stack)
{
	return stack && stack->caller;
}
