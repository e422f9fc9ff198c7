#include "report/top/heading.h"

#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/present.h"
#include "report/top/options.h"

char *heading_threads(const struct present *present)
{
	char *text =
		mem_format("%zu thread%s", present->threads.n, plural((double)present->threads.n));
	const char *separator = ":";

	for (enum doing doing = 0; doing < DOINGS; doing++) {
		if (!present->counts[doing])
			continue;

		CLEANUP(freep) char *before = text;

		text = mem_format("%s%s %zu %s", before, separator, present->counts[doing],
				  doing_name(doing));
		separator = ",";
	}
	return text;
}

void heading_warnings(struct page *page, const struct profile *profile)
{
	vec_each(note, &profile->notes)
		if (note->level == NOTE_WARNING &&
		    strncmp(note->text, NOTE_NO_SHIM, strlen(NOTE_NO_SHIM)) != 0)
			page_add(page, SECTION_WARNING, "%s", note->text);
}

int heading_fail(const struct error *err)
{
	CLEANUP(freep) char *message = name_printable(err->message);

	fprintf(stderr, "scaler-top: %s\n", message);
	return EXIT_TOP;
}
