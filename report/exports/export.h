/*
 * --export: the formats of other tools. To add one, write report/exports/NAME.c with a
 * `const struct export_format`, add its line to EXPORTS below, and list the file in Makemodule.am.
 */
#pragma once

#include <stdio.h>

#include "report/page/view.h"

/* In the order of --help. */
#define EXPORTS(X)        \
	X(pprof_export)   \
	X(folded_export)  \
	X(firefox_export) \
	X(trace_export)   \
	X(paje_export)    \
	X(paraver_export) \
	X(dot_export)     \
	X(sqlite_export)  \
	X(csv_export)     \
	X(markdown_export)

#define EXPORT_BESIDE_MAX 2

struct export_job {
	const struct request *request;
	const struct page *page; /* the chosen view's, arranged; NULL unless the format wants it */
	const char *variant;     /* what followed a colon in the format's name, or "" */
	FILE *out;
	FILE *beside[EXPORT_BESIDE_MAX]; /* for the format's other files */
};

struct export_format {
	const char *name;
	bool of_page; /* it renders any view's page; otherwise it reads the input itself */
	bool has_variants;
	bool binary;        /* never written to a terminal */
	bool seeks;         /* it needs a file of its own, open for reading too */
	const char *suffix; /* if set, it needs an -o that ends so */
	const char *beside[EXPORT_BESIDE_MAX]; /* what its other files have in place of that */
	/* Returns 0, or -errno with *err filled. -EINVAL is the user's mistake: exit status 2. */
	int (*write)(const struct export_job *job, struct error *err);
};

#define DECLARE_EXPORT(name) extern const struct export_format name;
EXPORTS(DECLARE_EXPORT)

struct export_choice {
	const struct export_format *format;
	const char *variant;
};

/* Reads FORMAT or FORMAT:VARIANT. The choice points into `word`. */
bool export_choose(const char *word, struct export_choice *choice);

/* "pprof, folded, ...", for the caller to free. */
char *export_names(void);

/* Writes to a file, which a failure leaves as it was, or to standard output if `path` is NULL. */
int export_write(const struct export_choice *choice, const struct request *request,
		 const struct page *page, const char *path, struct error *err);
