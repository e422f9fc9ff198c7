/* The innermost function of the user's own that most of some time is in or under. */
#pragma once

#include "lib/profile/charge.h"

/* Some time, and the stack that it was spent in. */
struct twig {
	const struct stack *stack; /* may be NULL */
	double ns;
};

typedef VEC(struct twig) twig_list;

struct trunk {
	const struct function *function; /* NULL if no named one will do */
	double ns;
};

/* It has more than `least_ns`, which is half their time or more. The twigs are of one profile. */
struct trunk trunk_find(const twig_list *twigs, double least_ns);
