/* What a process is, as ps shows it: its arguments, or the title that it wrote over them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is that of a program which has just begun. */
struct title {
	char *text; /* words joined by spaces, with credentials masked; NULL until it is seen */
	int64_t due_ns, pause_ns;
};

/*
 * Looks if it is time to, and says whether the text changed. Where the pid may be of another
 * namespace, give the path of the process's executable, and otherwise NULL.
 */
bool title_look(struct title *title, int64_t pid, const char *executable, int64_t now_ns);

void title_forget(struct title *title);
