/* Newer versions of node answer --jit with a log in their working directory, which we remove. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

/* The working directories that a process was seen in. All zeroes is none. */
typedef VEC(char *) folder_list;

void node_log_note_folder(folder_list *folders, uint32_t pid);

/* Deletes those of its logs that no other option wrote to. */
void node_log_remove(const folder_list *folders, uint32_t pid);

void node_log_free(folder_list *folders);
