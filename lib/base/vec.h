/* A typed growable array. All zeroes is an empty one. Growing moves the items. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

#define VEC(type)              \
	struct {               \
		type *at;      \
		size_t n, cap; \
	}

/* Appends a zeroed item and yields its address. */
#define vec_add(vec)                                                          \
	({                                                                    \
		__typeof__(vec) vec_ = (vec);                                 \
		size_t size_ = sizeof(__typeof__(*vec_->at));                 \
		if (!vec_->at || vec_->n == vec_->cap) {                      \
			vec_->cap = vec_->cap ? 2 * vec_->cap : 8;            \
			vec_->at = mem_resize(vec_->at, vec_->cap, size_);    \
		}                                                             \
		(__typeof__(vec_->at))memset(&vec_->at[vec_->n++], 0, size_); \
	})

#define vec_each(item, vec)                                                                       \
	for (__typeof__(*(vec)->at) *(item) = (vec)->at; (item) && (item) < (vec)->at + (vec)->n; \
	     (item)++)

#define vec_sort(vec, compare)                                                               \
	do {                                                                                 \
		if ((vec)->n > 1)                                                            \
			qsort((vec)->at, (vec)->n, sizeof(__typeof__(*(vec)->at)), compare); \
	} while (0)

#define vec_free(vec)                           \
	do {                                    \
		free((vec)->at);                \
		memset(vec, 0, sizeof(*(vec))); \
	} while (0)

/* How many items of a sorted list have a `field` (.x or ->x) of at most `value`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` is no expression */
#define count_upto(list, field, value)                            \
	({                                                        \
		size_t low_ = 0, high_ = (list)->n;               \
		while (low_ < high_) {                            \
			size_t middle_ = (low_ + high_) / 2;      \
			if ((list)->at[middle_] field <= (value)) \
				low_ = middle_ + 1;               \
			else                                      \
				high_ = middle_;                  \
		}                                                 \
		low_;                                             \
	})
/* NOLINTEND(bugprone-macro-parentheses) */
