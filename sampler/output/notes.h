/* Telling the user what a recording lacks: in the recording, and on the terminal at the end. */
#pragma once

#include "interpose/shared/arena.h"
#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

struct stream;

struct told {
	enum trouble why;
	char *file, *symbol;
};

struct notes {
	struct stream *stream;
	VEC(struct record_note) said;
	VEC(struct told) troubles; /* see sampler/arena/troubles.h */
};

/* A note that was given before is dropped. */
void notes_add(struct notes *notes, enum note_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

void notes_free(struct notes *notes);
