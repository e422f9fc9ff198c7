/* --html: every view of the input in one page, which opens offline. report/web/ draws it. */
#pragma once

#include "report/page/arrange.h"
#include "report/page/view.h"

struct html_job {
	const struct view *view; /* comes first, and alone may fail the job */
	const struct request *request;
	const struct arrangement *arrangement; /* of that view */
	const char *path;                      /* "-" is standard output */
};

/* Returns the first view's exit status, or -errno with *err filled. */
int html_write(const struct html_job *job, struct error *err);
