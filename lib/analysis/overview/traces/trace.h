/* Reads the states in other tools' traces: pj_dump's output and Paraver's, plain or gzipped. */
#pragma once

#include <stdbool.h>

struct builder;
struct error;
struct selection;

/* Judges by the first lines, which a pipe keeps. "-" is standard input. */
bool trace_is_foreign(const char *path);

/* Adds a trace's containers and states. Refuses to select more than a time, which is the builder's
 * to cut. `progress` may be NULL. */
int trace_read(const char *path, const struct selection *selection, struct builder *builder,
	       void (*progress)(double share), struct error *err);
