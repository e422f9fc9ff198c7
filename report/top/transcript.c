#include "report/top/transcript.h"

#include "lib/base/escape.h"
#include "lib/base/util.h"

#define LINES_KEPT 2000 /* at least, and at most twice as many */
#define TAB_WIDTH 8

/* Colours and movements; titles and links; character sets and modes; and the bell. */
#define STEERING "\033\\[[0-?]*[ -/]*[@-~]|\033][^\a\033]*(\a|\033\\\\)|\033[ -/]*[0-~]|\a"

void transcript_init(struct transcript *transcript)
{
	*transcript = (struct transcript){ 0 };
	if (regcomp(&transcript->steering, "^(" STEERING ")", REG_EXTENDED) != 0)
		abort();
}

/* A carriage return starts the line again, as progress bars have it. */
char *transcript_open_line(const struct transcript *transcript)
{
	char plain[TAB_WIDTH * TRANSCRIPT_LINE_MAX + 1];
	size_t size = 0;
	bool returned = false;
	regmatch_t match;

	for (const char *at = transcript->open; *at; at++) {
		if ((*at == '\033' || *at == '\a') &&
		    regexec(&transcript->steering, at, 1, &match, 0) == 0) {
			at += match.rm_eo - 1;
			continue;
		}
		if (returned && *at != '\r')
			size = 0;
		returned = *at == '\r';
		if (*at == '\t')
			do
				plain[size++] = ' ';
			while (size % TAB_WIDTH);
		else if (!returned)
			plain[size++] = *at;
	}
	plain[size] = '\0';
	return name_printable(plain);
}

static void forget_lines(struct transcript *transcript, size_t count)
{
	for (size_t i = 0; i < transcript->lines.n; i++) {
		if (i < count)
			free(transcript->lines.at[i]);
		else
			transcript->lines.at[i - count] = transcript->lines.at[i];
	}
	transcript->lines.n -= count;
}

static void end_line(struct transcript *transcript)
{
	if (transcript->lines.n == 2 * LINES_KEPT) {
		forget_lines(transcript, LINES_KEPT);
		transcript->dropped += LINES_KEPT;
	}
	*vec_add(&transcript->lines) = transcript_open_line(transcript);
	transcript->open[transcript->open_size = 0] = '\0';
}

void transcript_add(struct transcript *transcript, const char *bytes, size_t size)
{
	for (const char *at = bytes; at < bytes + size; at++) {
		if (*at == '\n' || transcript->open_size == TRANSCRIPT_LINE_MAX)
			end_line(transcript);
		if (*at == '\n' || !*at)
			continue;
		transcript->open[transcript->open_size++] = *at;
		transcript->open[transcript->open_size] = '\0';
	}
}

void transcript_flush(struct transcript *transcript, FILE *out)
{
	if (transcript->dropped)
		fprintf(out, "scaler-top: %zu earlier lines of output were not kept\n",
			transcript->dropped);
	vec_each(line, &transcript->lines)
		fprintf(out, "%s\n", *line);
	fflush(out);
	forget_lines(transcript, transcript->lines.n);
	transcript->dropped = 0;
}

void transcript_finish(struct transcript *transcript, FILE *out)
{
	if (transcript->open_size)
		end_line(transcript);
	transcript_flush(transcript, out);
	vec_free(&transcript->lines);
	regfree(&transcript->steering);
}
