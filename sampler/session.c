#include "sampler/session.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"
#include "sampler/arena/catalog.h"
#include "sampler/names/namer.h"
#include "sampler/names/symbolize.h"
#include "sampler/output/facts.h"
#include "sampler/output/folder.h"

int session_init(struct session *session, const struct options *options, struct error *err)
{
	*session = (struct session){ .options = options, .cpu = -1 };
	rank_find(&session->rank, options);
	session->is_part = session->rank.path;
	session->path = session->rank.path ? session->rank.path : options->output;
	timebase_start(&session->time);
	return handover_open(&session->handover, err);
}

int session_create(struct session *session, struct error *err)
{
	if (session->folder)
		return 0;
	int rc = session->rank.path ? rank_join(&session->rank, session->options->output, err) : 0;

	if (rc == 0)
		rc = folder_create(session->path, &session->folder, err);
	if (rc == 0)
		rc = stream_create(folder_fd(session->folder), RECORDING_CALLS_FILE,
				   &session->stream, err);
	if (rc == 0)
		rc = namer_start(folder_fd(session->folder), &session->namer, err);
	if (rc < 0)
		return rc;
	session->notes.stream = session->stream;
	session->catalog = catalog_new(session->stream, session->namer, session->handover.shim);
	if (session->options->pid)
		catalog_seek_links(session->catalog);
	if (session->options->max_size)
		namer_expect_no_end(session->namer);
	facts_put(session->stream, session->options);
	rank_put_facts(&session->rank, session->stream);
	if (!timebase_is_trusted())
		notes_add(&session->notes, NOTE_WARNING,
			  "the kernel does not trust this machine's cycle counter, so call times "
			  "may be wrong");
	return 0;
}

void session_fail(struct session *session, const struct error *err)
{
	if (!session->failed)
		fprintf(stderr, "scaler-record: %s; the recording is incomplete\n", err->message);
	session->failed = true;
}

void session_close(struct session *session)
{
	struct error err;

	if (namer_finish(session->namer, &err) < 0) {
		session_fail(session, &err);
		notes_add(&session->notes, NOTE_WARNING, "some function names are missing: %s",
			  err.message);
	}
	if (stream_close(session->stream, &err) < 0)
		session_fail(session, &err);
	folder_close(session->folder);
	if (session->runs && !session->failed &&
	    symbolize_from_servers(session->path, session->options->quiet, &err) < 0)
		fprintf(stderr, "scaler-record: no symbols were fetched: %s\n", err.message);
	rank_release(&session->rank);
	catalog_free(session->catalog);
	handover_close(&session->handover);
}

/* A note can quote a file's name. */
static void print_line(const char *text)
{
	CLEANUP(freep) char *printable = name_printable(text);

	fprintf(stderr, "scaler-record: %s\n", printable);
}

void session_tell_notes(struct session *session)
{
	const struct options *options = session->options;

	vec_each(note, &session->notes.said)
		if (!options->quiet && (note->level == NOTE_WARNING || options->verbose))
			print_line(note->text);
	notes_free(&session->notes);
}

void session_finish(struct session *session)
{
	const struct options *options = session->options;
	bool named = strcmp(options->output, "scaler.data") != 0;
	CLEANUP(freep) char *folder = name_quoted(options->output);

	session_tell_notes(session);
	if (options->quiet || !session->runs || session->rank.number > 0)
		return;
	if (session->is_part)
		fprintf(stderr,
			"scaler-record: wrote a part of %s. Next: scaler-report%s%s --overview\n",
			folder, named ? " -i " : "", named ? folder : "");
	else
		fprintf(stderr,
			"scaler-record: wrote %s (%" PRIu64 " sample%s). Next: scaler-report%s%s\n",
			folder, session->samples, session->samples == 1 ? "" : "s",
			named ? " -i " : "", named ? folder : "");
}
