/* scaler-report: the command line chooses a view, the view fills a page, a renderer writes it. */
#include <errno.h>
#include <locale.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/cli/options.h"
#include "report/html/html.h"
#include "report/output/output.h"
#include "report/page/names.h"
#include "report/render/render.h"
#include "report/sections/parts.h"

static int fail(const struct error *err, int status)
{
	CLEANUP(freep) char *message = name_printable(err->message);

	fprintf(stderr, "scaler-report: %s\n", message);
	return status;
}

static void show_text(const struct page *page, const struct options *options)
{
	const struct text_style style = {
		.width = terminal_width(),
		.colour = terminal_wants_colour(options->colour),
		.wide = options->wide,
	};
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *buffer = open_memstream(&text, &size);

	if (!buffer)
		abort();
	render_text(page, &style, buffer);
	fclose(buffer);
	terminal_write(text, size, !options->no_pager);
}

static int run_export(const struct options *options, const struct page *page)
{
	struct error err;
	int rc = export_write(&options->export, &options->request, page, options->output, &err);

	terminal_progress_end();
	if (rc < 0)
		return fail(&err, rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE);
	return page ? output_conclude(page) : EXIT_SUCCESS;
}

static int run_html(const struct options *options)
{
	const struct html_job job = { options->view, &options->request, &options->arrangement,
				      options->html };
	struct error err;
	int rc = html_write(&job, &err);

	terminal_progress_end();
	return rc < 0 ? fail(&err, rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE) : rc;
}

int main(int argc, char **argv)
{
	CLEANUP(options_release) struct options options;
	CLEANUP(page_release) struct page page = { 0 };
	struct error err;

	setlocale(LC_CTYPE, "");
	options_parse(&options, argc, argv);
	if (options.html || options.export.format)
		facts_mask_secrets();
	if (options.html)
		return run_html(&options);
	if (options.export.format && !options.export.format->of_page)
		return run_export(&options, NULL);

	int rc = options.view->build(&options.request, &page, &err);

	terminal_progress_end();
	if (rc == 0)
		rc = page_arrange(&page, &options.arrangement, &err);
	if (rc < 0)
		return fail(&err, rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE);
	if (options.export.format)
		return run_export(&options, &page);
	if (options.json)
		render_json(&page, stdout);
	else
		show_text(&page, &options);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		error_from_errno(&err, "cannot write the report");
		return fail(&err, EXIT_FAILURE);
	}
	return options.json ? output_conclude(&page) : page.status;
}
