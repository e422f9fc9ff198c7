/* The calls that a recording is known to lack. */
#pragma once

#include "lib/profile/profile.h"
#include "report/page/page.h"

/* A sentence on whether the counts are exact, which names what they lack. The caller frees it. */
char *uncounted_sentence(const struct profile *profile);

struct table *page_uncounted(struct page *page, const struct profile *profile);
