#include "sampler/output/notes.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/formats/recording/stream.h"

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

void notes_free(struct notes *notes)
{
	vec_each(note, &notes->said)
		free((char *)note->text);
	vec_free(&notes->said);
	vec_each(told, &notes->troubles) {
		free(told->file);
		free(told->symbol);
	}
	vec_free(&notes->troubles);
}
