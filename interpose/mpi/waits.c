/*
 * The stand-ins for the forms of MPI_Wait and MPI_Test. Programs poll with the latter many million
 * times a second, so a call that completes nothing costs only a copy of its handles.
 */
#include <stdlib.h>

#include "interpose/mpi/mpi.h"

#define FEW 16 /* requests of one call, which need no memory but the stack */
#define INLINE static inline __attribute__((always_inline))

typedef int function_of_five(word, word, word, word, word);

/* The places of a function's arguments, or NONE. */
struct form {
	int count, requests, done_count, indices, flag, statuses;
	bool blocks;
};

/* `indices` is NULL if they are all complete. */
static void complete(const struct function *f, const word *handles, int count, const int *indices,
		     int done_count, const char *statuses, uint64_t serial, struct call *call)
{
	struct completion few[FEW];
	struct completion *done = done_count > FEW ? malloc(done_count * sizeof(*done)) : few;
	size_t known = 0;

	for (int i = 0; done && i < done_count; i++) {
		int index = indices ? indices[i] : i;

		if (index >= 0 && index < count)
			done[known++] =
				(struct completion){ .handle = handles[index],
						     .status = statuses + i * abi.status_size };
	}
	if (!done)
		scaler_host->lose(done_count);
	requests_complete(done, known, serial, call ?: &(struct call){ .name = f->name });
	if (done != few)
		free(done);
}

INLINE int pass_on(const struct function *f, const word *a)
{
	return ((function_of_five *)f->real)(a[0], a[1], a[2], a[3], a[4]);
}

/* The call clears the handles that it completes, so they are copied first. */
INLINE int watch(const struct function *f, struct form form, word *a, int count, word *handles,
		 char *statuses)
{
	uint64_t serial = __atomic_load_n(&request_serials, __ATOMIC_RELAXED);
	struct call call;

	for (int i = 0; i < count; i++)
		handles[i] = handle_in(a[form.requests], i);
	if (a[form.statuses] == abi.no_status)
		a[form.statuses] = (word)statuses;
	if (form.blocks)
		call = call_begin(f, true);

	int rc = pass_on(f, a);

	if (rc)
		return call_failed(rc);
	if (form.flag != NONE && !*(int *)a[form.flag])
		return rc;

	const int *indices = form.indices == NONE ? NULL : (int *)a[form.indices];
	int done_count = form.done_count != NONE ? *(int *)a[form.done_count]
			 : form.indices != NONE  ? *indices >= 0
						 : count;

	if (done_count > 0)
		complete(f, handles, count, indices, done_count, (char *)a[form.statuses], serial,
			 form.blocks ? &call : NULL);
	return rc;
}

__attribute__((noinline)) static int watch_many(const struct function *f, const struct form *form,
						word *a, int count)
{
	word *handles = malloc((size_t)count * (sizeof(word) + STATUS_SIZE_MAX));
	int rc = handles ? watch(f, *form, a, count, handles, (char *)(handles + count))
			 : pass_on(f, a);

	free(handles);
	return rc;
}

INLINE int await(const struct function *f, const struct form *form, word a0, word a1, word a2,
		 word a3, word a4)
{
	word a[] = { a0, a1, a2, a3, a4 }, handles[FEW];
	_Alignas(word) char statuses[FEW * STATUS_SIZE_MAX];
	int count = form->count == NONE ? 1 : (int)a[form->count];

	if (!__atomic_load_n(&requests_active, __ATOMIC_RELAXED) || count <= 0 ||
	    !a[form->requests])
		return pass_on(f, a);
	if (count > FEW)
		return watch_many(f, form, (word[]){ a0, a1, a2, a3, a4 }, count);
	return watch(f, *form, a, count, handles, statuses);
}

/* clang-format off */
#define FUNCTIONS(X) \
	X(Wait, NONE, 0, NONE, NONE, NONE, 1, true) \
	X(Test, NONE, 0, NONE, NONE, 1, 2, false) \
	X(Waitall, 0, 1, NONE, NONE, NONE, 2, true) \
	X(Testall, 0, 1, NONE, NONE, 2, 3, false) \
	X(Waitany, 0, 1, NONE, 2, NONE, 3, true) \
	X(Testany, 0, 1, NONE, 2, 3, 4, false) \
	X(Waitsome, 0, 1, 2, 3, NONE, 4, true) \
	X(Testsome, 0, 1, 2, 3, NONE, 4, false)
/* clang-format on */

#define DEFINE(Name, ...)                                                                    \
	static function_of_five stand_in_for_##Name;                                         \
	static struct function function_##Name = { #Name, .stand_in = stand_in_for_##Name }; \
	static int stand_in_for_##Name(word a, word b, word c, word d, word e)               \
	{                                                                                    \
		static const struct form form = { __VA_ARGS__ };                             \
		return await(&function_##Name, &form, a, b, c, d, e);                        \
	}

FUNCTIONS(DEFINE)

struct function *const waits[] = { FUNCTIONS(ADDRESS_OF_FUNCTION) NULL };
