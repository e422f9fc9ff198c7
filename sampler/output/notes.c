#include "sampler/output/notes.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/formats/recording/stream.h"

#define MAX_FILES_NAMED 3 /* for each kind of trouble */

/* Each follows the name of a file. */
static const char *const explanations[TROUBLES] = {
	[TROUBLE_STATIC] = "is statically linked, so it has samples but no calls",
	[TROUBLE_PRIVILEGED] = "is setuid, setgid or has capabilities, so it ran unobserved; "
			       "record it as the user it runs as",
	[TROUBLE_OTHER_CPU] = "is 32-bit or built for another CPU, so it has samples but no calls",
	[TROUBLE_OTHER_LIBC] = "uses musl or another libc than the system's glibc, so it has "
			       "samples but no calls",
	[TROUBLE_UNREADABLE] = "could not be read before it ran, so it has samples but no calls",
	[TROUBLE_SHIM_UNREACHABLE] =
		"ran in a sandbox, or as a user, that cannot read the shim, so it "
		"has samples but no calls",
	[TROUBLE_ADDRESS_SPACE] = "ran with under 1 GiB of address space (ulimit -v), of which the "
				  "shim would take too much, so it has samples but no calls",
	[TROUBLE_OBJECTS_FULL] = "loaded too many objects: the shim's table is full, and calls "
				 "from the rest went uncounted",
	[TROUBLE_SLOTS_FULL] = "did not fit: the shim's table of imports is full, and some of its "
			       "calls went uncounted",
	[TROUBLE_STUBS_FULL] = "has too many call sites: the shim's table is full, and calls from "
			       "the rest were counted but not timed",
	[TROUBLE_SEALED] = "could not be patched, since the system keeps its memory read-only; "
			   "some of its calls went uncounted",
	[TROUBLE_ADDRESS_TAKEN] = "calls a function through a pointer that it may also compare or "
				  "store; those calls went uncounted",
	[TROUBLE_NO_CLOCK] = "forbade reading the clock, as strict seccomp does; its later calls "
			     "were counted but not timed",
	[TROUBLE_SANDBOX] =
		"ran in a sandbox that leaves no way to the recorder, so it has samples "
		"but no calls",
	[TROUBLE_SANITIZER] = "has a sanitizer, whose stacks need every return address; its calls "
			      "were counted but not timed",
};

void notes_add(struct notes *notes, enum note_level level, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	vec_each(note, &notes->said)
		if (strcmp(note->text, text) == 0)
			return;
	struct record_note *note = vec_add(&notes->said);

	*note = (struct record_note){ .level = level, .text = mem_string(text) };
	stream_put(notes->stream, &(struct record){ .kind = RECORD_NOTE, .note = *note });
}

void notes_add_trouble(struct notes *notes, enum trouble why, const char *file)
{
	if (why <= TROUBLE_NONE || why >= TROUBLES)
		return;
	size_t before = notes->said.n;

	notes_add(notes, why == TROUBLE_ADDRESS_TAKEN ? NOTE_INFO : NOTE_WARNING, "%s %s",
		  notes->files_named[why] < MAX_FILES_NAMED ? file : "at least one more file",
		  explanations[why]);
	notes->files_named[why] += notes->said.n - before;
}

void notes_free(struct notes *notes)
{
	vec_each(note, &notes->said)
		free((char *)note->text);
	vec_free(&notes->said);
}
