/* What code and threads are to their runtime. The first selection settles that, by their names. */
#pragma once

#include "lib/profile/charge.h"
#include "lib/profile/timeline.h"

/* Gives each function, site, stack and thread its role. */
void roles_settle(struct profile *profile);

/* The role of a method, or with `in_file` of a function as linked. */
enum role role_of_name(const char *name, bool in_file);

/* The role of all that a thread runs; ROLE_NONE if it depends on the code. */
enum role role_of_thread_name(const char *name);

/* Of a frame, from its own function's and its caller's. */
enum role role_of_frame(const struct stack *stack);

/* Of a stack in a context. Either may be NULL. */
enum role role_at(const struct site *site, const struct stack *stack);

/* Go parks a thread in its own code, under whatever it last ran. That stops no one. */
static inline enum role role_of_wait(const struct site *site, const struct stack *stack)
{
	enum role role = role_at(site, stack);

	return role == ROLE_PAUSE && !(site && site->edge) ? ROLE_NONE : role;
}

static inline enum role role_in(const struct thread *thread, const struct site *site,
				const struct stack *stack)
{
	return thread->role ?: role_at(site, stack);
}

static inline enum role charge_role(const struct charge *charge)
{
	if (charge->state == BLOCKED && !charge->thread->role)
		return role_of_wait(charge->call, charge->stack);
	return role_in(charge->thread, charge->call, charge->stack);
}

static inline enum role sample_role(const struct sample *sample)
{
	return role_in(sample->thread, sample->site, sample->stack);
}

static inline bool role_collects(enum role role)
{
	return role == ROLE_COLLECTOR || role == ROLE_PAUSE;
}

/* How the program's own code was run there; TIER_UNKNOWN for any other. */
static inline enum tier role_tier(enum role role, const struct stack *stack)
{
	if (role == ROLE_INTERPRETER)
		return TIER_INTERPRETED;
	return role == ROLE_COMPILED && stack ? stack->location->tier ?: TIER_OPTIMIZED
					      : TIER_UNKNOWN;
}

/* Whether its method had been sampled in a higher tier before. */
bool sample_has_fallen(const struct profile *profile, const struct sample *sample);

/* The runtime whose collector or compiler is at work. One of the two may be NULL. */
const struct component *role_owner(const struct site *site, const struct stack *stack);

/* The call in which spinning began, if the stack shows it; else `site`. */
const struct site *role_spinning_call(const struct site *site, const struct stack *stack);

/* What such spinning is for; WAIT_NONE if it is in a lock whose waits the shim times. */
enum wait_kind role_spin_kind(const struct site *site, const struct stack *stack);

/* Whether all of a context is polling, so that losing the CPU there loses no work. */
static inline bool site_polls_for_a_message(const struct site *site)
{
	return site && site->role == ROLE_SPIN && role_spin_kind(site, NULL) == WAIT_MESSAGE;
}

bool component_is_openmp(const struct component *component);
bool component_is_python(const struct component *component);
