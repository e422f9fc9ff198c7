#include "report/exports/export.h"

#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/cli/output.h"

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

int export_write(const struct export_choice *choice, const struct request *request,
		 const struct page *page, const char *path, struct error *err)
{
	const struct export_format *format = choice->format;
	CLEANUP(output_discard) struct output output = { 0 };

	if (format->suffix && !(path && ends_with(path, format->suffix)))
		return error_set(err, -EINVAL, "%s is several files; give -o NAME%s", format->name,
				 format->suffix);
	if (format->binary && !path && isatty(STDOUT_FILENO))
		return error_set(err, -EINVAL, "%s is not text; give -o FILE", format->name);

	int rc = output_open(&output, path, err);

	if (rc == 0)
		rc = format->write(
			&(struct export_job){ request, page, choice->variant, path, output.file },
			err);
	return rc < 0 ? rc : output_commit(&output, err);
}
