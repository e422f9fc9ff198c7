/* What a recording says of the command and the machine. */
#pragma once

struct options;
struct stream;

/* Puts the RECORD_FACTs. */
void facts_put(struct stream *stream, const struct options *options);
