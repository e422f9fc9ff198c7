#include "report/cli/output.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "report/cli/terminal.h"
#include "report/page/names.h"
#include "report/page/page.h"

int output_open(struct output *output, const char *path, struct error *err)
{
	struct stat status;

	*output = (struct output){ .file = stdout };
	if (!path || !strcmp(path, "-"))
		return 0;
	output->path = mem_string(path);

	bool exists = lstat(path, &status) == 0;

	if (exists && !S_ISREG(status.st_mode)) {
		output->file = fopen(path, "we");
	} else {
		CLEANUP(freep) char *temporary = mem_format("%s.%d.tmp", path, getpid());

		output->file = fopen(temporary, "wxe");
		if (output->file)
			output->temporary = TAKE(temporary);
		if (output->file && exists)
			fchmod(fileno(output->file), status.st_mode & ACCESSPERMS);
	}
	return output->file ? 0 : error_from_errno(err, "cannot write %s", path);
}

int output_commit(struct output *output, struct error *err)
{
	FILE *file = TAKE(output->file);
	int failed = fflush(file) != 0 || ferror(file);

	if (output->path)
		failed |= fclose(file);
	if (failed || (output->temporary && rename(output->temporary, output->path) != 0))
		return error_from_errno(err, "cannot write %s",
					output->path ? output->path : "the report");
	free(TAKE(output->temporary));
	return 0;
}

void output_discard(struct output *output)
{
	if (output->file && output->path)
		fclose(output->file);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
	*output = (struct output){ 0 };
}

int output_conclude(const struct page *page)
{
	if (page->complaint) {
		CLEANUP(freep) char *text = name_printable(page->complaint);

		terminal_progress_end();
		fprintf(stderr, "scaler-report: %s\n", text);
	}
	return page->status;
}
