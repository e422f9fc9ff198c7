/* For trace.c: the reader of each format. */
#pragma once

#include "lib/analysis/overview/builder.h"
#include "lib/analysis/overview/traces/lines.h"

/* Whether a line is one that only this format has. */
bool pj_dump_owns(const char *line);
bool paraver_owns(const char *line);

/* Each stops at the first line that is wrong, or once the builder is full. */
int pj_dump_read(struct lines *lines, struct builder *builder, struct error *err);
int paraver_read(struct lines *lines, struct builder *builder, struct error *err);
