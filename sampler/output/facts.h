/* What a recording says of the command and the machine. */
#pragma once

struct events;
struct options;
struct stream;

/* Puts the RECORD_FACTs. */
void facts_put(struct stream *stream, const struct options *options);

/* Puts those that tell what the counters mean. */
void facts_put_events(struct stream *stream, const struct events *events);
