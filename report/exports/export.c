#include "report/exports/export.h"

#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/output/output.h"

#define LIST_EXPORT(name) &(name),

static const struct export_format *const formats[] = { EXPORTS(LIST_EXPORT) };

bool export_choose(const char *word, struct export_choice *choice)
{
	size_t length = strcspn(word, ":");

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const struct export_format *format = formats[i];

		if (strlen(format->name) != length || strncmp(format->name, word, length) != 0)
			continue;
		*choice = (struct export_choice){ format, word[length] ? word + length + 1 : "" };
		return !word[length] || format->has_variants;
	}
	return false;
}

char *export_names(void)
{
	char *names = mem_string("");

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		CLEANUP(freep) char *before = names;

		names = mem_format("%s%s%s", before, i ? ", " : "", formats[i]->name);
	}
	return names;
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

struct files {
	struct output at[1 + EXPORT_BESIDE_MAX];
	size_t n;
};

static void files_discard(struct files *files)
{
	while (files->n)
		output_discard(&files->at[--files->n]);
}

static int open_files(struct files *files, const struct export_format *format, const char *path,
		      struct export_job *job, struct error *err)
{
	int rc = output_open(&files->at[files->n++], path, job->request, err);

	job->out = files->at[0].file;
	if (!format->suffix)
		return rc;
	for (size_t i = 0; rc == 0 && i < EXPORT_BESIDE_MAX && format->beside[i]; i++) {
		int stem = (int)(strlen(path) - strlen(format->suffix));
		CLEANUP(freep) char *beside = mem_format("%.*s%s", stem, path, format->beside[i]);

		rc = output_open(&files->at[files->n], beside, job->request, err);
		job->beside[i] = files->at[files->n++].file;
	}
	return rc;
}

int export_write(const struct export_choice *choice, const struct request *request,
		 const struct page *page, const char *path, struct error *err)
{
	const struct export_format *format = choice->format;
	CLEANUP(files_discard) struct files files = { 0 };
	struct export_job job = { .request = request, .page = page, .variant = choice->variant };

	if (format->suffix && !(path && ends_with(path, format->suffix)))
		return error_set(err, -EINVAL, "%s is several files; give -o NAME%s", format->name,
				 format->suffix);
	if (format->binary && !path && isatty(STDOUT_FILENO))
		return error_set(err, -EINVAL, "%s is not text; give -o FILE", format->name);

	int rc = open_files(&files, format, path, &job, err);

	if (rc == 0 && format->seeks && !files.at[0].target)
		return error_set(err, -EINVAL, "%s cannot go to a pipe or a device; give -o FILE",
				 format->name);
	if (rc == 0)
		rc = format->write(&job, err);
	return rc < 0 ? rc : output_commit(files.at, files.n, err);
}
