/* What the screen and the dump both say. */
#pragma once

#include "lib/analysis/freezes/present.h"
#include "report/page/page.h"

struct error;

/* "3 threads: 1 running, 2 blocked", for the caller to free. */
char *heading_threads(const struct present *present);

/* The profile's, but for that plain -p counts no calls. */
void heading_warnings(struct page *page, const struct profile *profile);

/* Prints the message, and returns the exit status. */
int heading_fail(const struct error *err);
