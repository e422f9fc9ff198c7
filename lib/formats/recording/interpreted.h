/* How a recording holds the frames of interpreted code. */
#pragma once

/*
 * An offset from here on is in no file. It stands for a line of a function that the object
 * interprets, and has a record_function and a record_line like any other.
 */
#define OFFSET_INTERPRETED (1LL << 62)

#define FUNCTION_UNREAD "[unread]" /* stands for any number of frames that could not be read */
