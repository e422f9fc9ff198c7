/* One view of two inputs, with the rows of its tables side by side. */
#pragma once

#include "report/page/view.h"

struct joined_side {
	const char *path;
	const char *program; /* matches the other side's, whatever its name; may be NULL */
};

/* Adds each list that `request->compared` shows, the rows that changed most first. */
int page_joined(struct page *page, const struct request *request, struct joined_side base,
		struct joined_side new, struct error *err);
