/* Keeps a storm of operations from swelling the recording. No sum changes. */
#pragma once

#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

struct stream;

typedef VEC(struct record_operation) operation_list;

/* Writes them, singly or as sums. It reorders the list. */
void fold_operations(operation_list *list, struct stream *stream);
