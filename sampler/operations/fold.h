/* Keeps a storm of operations from swelling the recording. No sum changes. */
#pragma once

#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

typedef VEC(struct record_operation) operation_list;

/* Leaves each single, or puts it in a sum. What it leaves can be folded again, with later ones. */
void fold_operations(operation_list *list);
