/* Tells the shims what --request, --progress and --focus ask for. */
#pragma once

struct arena;
struct error;
struct notes;
struct options;

int trace_configure(struct arena *arena, const struct options *options, struct notes *notes,
		    struct error *err);
