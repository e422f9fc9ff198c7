/* scaler-report's command line. */
#pragma once

#include "report/exports/export.h"
#include "report/output/terminal.h"
#include "report/page/arrange.h"
#include "report/page/view.h"

#define EXIT_USAGE 2

struct options {
	const struct view *view;
	struct request request;
	shelf shelf;
	struct arrangement arrangement;
	struct export_choice export; /* its format is NULL without --export */
	const char *output, *html;
	const char *thread; /* the selection points here */
	size_t pid;
	enum colour_choice colour;
	bool json, wide, no_pager, quiet;
};

/* Exits after --help, --version or a mistake. */
void options_parse(struct options *options, int argc, char **argv);

void options_release(struct options *options);
