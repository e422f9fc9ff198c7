/* What the recorder inherited, and the command would have if it had been run alone. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "interpose/shared/arena.h"

/* Notes it all, and fills closed standard descriptors so that no file of ours takes their place. */
void inherited_save(void);

/* What eligible_limits() says of the limits that the command inherits. */
enum trouble inherited_trouble(void);

/* In the child: puts back the umask, limits, signal dispositions and, last, the signal mask. */
void inherited_restore(void);

/* Lets go of all but stderr, so that a pipe's other end sees it close when the program closes it.
 */
void inherited_drop_descriptors(void);

/* Whether its only children are `helper` and those it was born with, such as bash's >(tee log). */
bool inherited_children_only(pid_t helper);
