/* For a server's first screen: its requests, and what they wait for. */
#pragma once

#include "lib/profile/profile.h"
#include "report/page/page.h"

/* "requests", and a sentence if there are any. */
void page_service(struct page *page, const struct profile *profile);
