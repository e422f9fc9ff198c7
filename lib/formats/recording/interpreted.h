/* How a recording holds the frames of interpreted code. */
#pragma once

/*
 * An offset from here on is in no file. It stands for a line of a function that the object
 * interprets, and has a record_function and a record_line like any other. In OBJECT_JIT it stands
 * for a line in one tier, of a function that generated code runs.
 */
#define OFFSET_INTERPRETED (1LL << 62)

#define offset_is_interpreted(offset) ((uint64_t)(offset) / OFFSET_INTERPRETED == 1)

#define FUNCTION_UNREAD "[unread]" /* stands for any number of frames that could not be read */
