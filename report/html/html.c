/* Gathers the chosen view, every other view that has something to say, and the pictures' data. */
#include "report/html/html.h"

#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/html/data.h"
#include "report/output/output.h"

struct gathering {
	const struct html_job *job;
	struct request subject; /* after a comparison, for its new side */
	struct slicing slicing;
	struct profile *profile; /* the subject's */
	char *sides[2];          /* the paths of a comparison; else NULL */
	json_t *data;
};

static void note_sides(void *context, const char *base, const char *new)
{
	struct gathering *gathering = context;

	gathering->sides[0] = mem_string(base);
	gathering->sides[1] = mem_string(new);
}

static void add_page(struct gathering *gathering, const struct view *view, const struct page *page)
{
	json_array_append_new(json_object_get(gathering->data, "views"),
			      json_pack("{s:s, s:s, s:o}", "name", view->flag.name, "help",
					view->flag.help, "sections", data_sections(page)));
}

static void leave_out(struct gathering *gathering, const char *name, const char *reason)
{
	json_array_append_new(json_object_get(gathering->data, "omitted"),
			      json_pack("{s:s, s:o}", "name", name, "reason", data_text(reason)));
}

static int add_chosen_view(struct gathering *gathering, struct error *err)
{
	const struct html_job *job = gathering->job;
	CLEANUP(page_release) struct page page = { 0 };
	int rc = job->view->build(&gathering->subject, &page, err);

	if (rc == 0)
		rc = page_arrange(&page, job->arrangement, err);
	if (rc < 0)
		return rc;
	add_page(gathering, job->view, &page);
	return output_conclude(&page);
}

/* NULL if it has rows to show; otherwise its last word, which is how a view says why not. */
static const char *why_empty(const struct page *page)
{
	const char *reason = "It has nothing to show.";

	vec_each(section, &page->sections) {
		const struct table *table = section->table;

		/* A list that text leaves out may still be drawn. */
		if (table && table->rows.n && !(table->json_only && table->figures))
			return NULL;
		if (section->text && section->kind != SECTION_NEXT)
			reason = section->text;
	}
	return reason;
}

static bool lacks_component(struct gathering *gathering, const struct view *view)
{
	if (!view->needs_component ||
	    profile_find_component(gathering->profile, view->needs_component))
		return false;

	CLEANUP(freep) char *reason = mem_format("No time was spent in %s.", view->needs_component);

	leave_out(gathering, view->flag.name, reason);
	return true;
}

static void add_other_view(struct gathering *gathering, const struct view *view)
{
	CLEANUP(page_release) struct page page = { 0 };
	struct given_flag chooser = { &view->flag, "" };
	struct request request = gathering->subject;
	struct error err;

	request.flags.at = &chooser;
	request.flags.n = 1;

	const char *reason =
		view->build(&request, &page, &err) < 0 ? err.message : why_empty(&page);

	if (reason)
		leave_out(gathering, view->flag.name, reason);
	else
		add_page(gathering, view, &page);
}

static bool needs_arguments(const struct view *view)
{
	return (view->flag.argument && !view->flag.optional) || !strcmp(view->flag.name, "diff");
}

static void add_base_flames(struct gathering *gathering, const struct request *request)
{
	struct profile *profile = NULL;
	CLEANUP(flames_release) struct flames flames = { 0 };
	CLEANUP(spread_release) struct spread spread = { 0 };
	struct error err;

	if (request_load(request, &profile, &err) < 0)
		return;
	spread_init(&spread, profile, (struct slicing){ 0 });
	flames_init(&flames, profile);
	json_object_set_new(gathering->data, "baseFlames", data_flames(&flames, &spread, true));
}

/* All that the page sums for itself: for a range, a function or a tree. */
static void add_sums(struct gathering *gathering)
{
	CLEANUP(flames_release) struct flames flames = { 0 };
	CLEANUP(spread_release) struct spread spread = { 0 };
	CLEANUP(sheet_names_release) struct sheet_names names = { .list = json_array() };
	struct study study = { 0 };
	struct error err;

	if (request_study(&gathering->subject, &study, &err) < 0)
		return;
	spread_init(&spread, gathering->profile, gathering->slicing);

	json_t *sheets = json_pack("{s:O, s:b}", "names", names.list, "oneOfSeveral",
				   gathering->profile->selected_runs > 1);

	json_object_set_new(gathering->data, "sheets", sheets);
	data_add_tables(sheets, &names, &spread, study.waits);
	data_add_code(sheets, &names, &spread, study.waits);
	flames_init(&flames, gathering->profile);
	json_object_set_new(gathering->data, "flames",
			    data_flames(&flames, &spread, gathering->sides[0]));
	json_object_set_new(gathering->data, "inverted", data_inverted(&flames, &spread));
}

static void add_overview(void *context, const struct grid *grid, const struct aggregation *in_time,
			 const struct aggregation *in_space)
{
	struct gathering *gathering = context;

	gathering->slicing = (struct slicing){ grid->start_ns, grid->slice_ns, grid->slices };
	json_object_set_new(gathering->data, "overview", data_overview(grid, in_time, in_space));
}

/* The same request for another input. It borrows from both. */
static struct request request_for(const struct request *request, char *const *path)
{
	struct request single = *request;

	single.inputs.at = (const char **)path;
	single.inputs.n = 1;
	return single;
}

static void add_the_rest(struct gathering *gathering)
{
	const struct view *chosen = gathering->job->view;
	struct error err;

	/* The overview comes first, as it decides how time is sliced. */
	if (chosen != &overview_view)
		add_other_view(gathering, &overview_view);
	if (request_load(&gathering->subject, &gathering->profile, &err) < 0)
		return;
	for (const struct view *const *view = views; *view; view++)
		if (*view != chosen && *view != &overview_view && !needs_arguments(*view) &&
		    !lacks_component(gathering, *view))
			add_other_view(gathering, *view);
	add_sums(gathering);
	if (gathering->sides[0]) {
		struct request base = request_for(&gathering->subject, &gathering->sides[0]);

		add_base_flames(gathering, &base);
	}
}

static int gather(const struct html_job *job, json_t *data, struct error *err)
{
	struct gathering gathering = { job, *job->request, .data = data };
	const struct canvas canvas = { &gathering, add_overview, note_sides };

	gathering.subject.canvas = &canvas;

	int status = add_chosen_view(&gathering, err);

	gathering.subject.operands.n = 0;
	if (gathering.sides[1])
		gathering.subject = request_for(&gathering.subject, &gathering.sides[1]);

	CLEANUP(freep) char *command = request_command(&gathering.subject, "html", "range.html");

	json_object_set_new(data, "command", data_text(command));
	if (status >= 0)
		add_the_rest(&gathering);
	free(gathering.sides[0]);
	free(gathering.sides[1]);
	return status;
}

int html_write(const struct html_job *job, struct error *err)
{
	CLEANUP(output_discard) struct output output = { 0 };
	json_auto_t *data = json_pack("{s:[], s:[]}", "views", "omitted");
	int rc = output_open(&output, job->path, job->request, err);
	int status = rc < 0 ? rc : gather(job, data, err);

	if (status < 0)
		return status;
	document_write(data, output.file);
	rc = output_commit(&output, 1, err);
	return rc < 0 ? rc : status;
}
