#include "report/page/view.h"

#include <errno.h>

#include "lib/analysis/overview/traces/trace.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"
#include "report/page/names.h"

#define LIST_VIEW(name) &(name),

const struct view *const views[] = { VIEWS(LIST_VIEW) NULL };

const char *request_flag(const struct request *request, const char *name)
{
	for (size_t i = request->flags.n; i-- > 0;)
		if (!strcmp(request->flags.at[i].flag->name, name))
			return request->flags.at[i].value;
	return NULL;
}

static int load(const struct request *request, const char *const *paths, size_t count,
		struct profile **out, struct error *err)
{
	struct shelved *input = shelf_find(request->shelf, paths, count);
	const struct load_options options = { .more_paths = paths + 1,
					      .more_count = count - 1,
					      .selection = request->selection,
					      .progress = request->progress };

	if (!input->profile && trace_is_foreign(paths[0]))
		return error_set(err, -EINVAL,
				 "%s is another tool's trace, which only --overview and --sql read",
				 paths[0]);

	int rc = input->profile ? 0 : request->load(paths[0], &options, &input->profile, err);

	if (rc < 0)
		return rc;
	if (input->profile->narrowed)
		profile_select(input->profile, NULL);
	*out = input->profile;
	return 0;
}

int request_load_path(const struct request *request, const char *path, struct profile **out,
		      struct error *err)
{
	if (request->inputs.n && path == request->inputs.at[0])
		return request_load(request, out, err);
	return load(request, &path, 1, out, err);
}

int request_load(const struct request *request, struct profile **out, struct error *err)
{
	return load(request, request->inputs.at, request->inputs.n, out, err);
}

int request_study(const struct request *request, struct study *study, struct error *err)
{
	struct shelved *input = shelf_find(request->shelf, request->inputs.at, request->inputs.n);
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	if (!input->study.profile)
		study_init(&input->study, profile);
	*study = input->study;
	return 0;
}

static void append_word(char **command, const char *lead, const char *word)
{
	CLEANUP(freep) char *quoted = name_quoted(word);
	CLEANUP(freep) char *before = *command;

	*command = mem_format("%s%s%s", before, lead, quoted);
}

char *request_command(const struct request *request, const char *flag, const char *value)
{
	char *command = mem_string("scaler-report");

	profile_each(input, &request->inputs)
		if (request->inputs.n > 1 || strcmp(input, DEFAULT_INPUT) != 0)
			append_word(&command, " -i ", input);
	profile_each(word, &request->selection_flags)
		append_word(&command, " ", word);
	append_word(&command, " --", flag);
	if (value)
		append_word(&command, "=", value);
	return command;
}

void request_suggest(const struct request *request, struct page *page, const char *flag,
		     const char *value)
{
	CLEANUP(freep) char *command = request_command(request, flag, value);

	page_add(page, SECTION_NEXT, "%s", command);
}
