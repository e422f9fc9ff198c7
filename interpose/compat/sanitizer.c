#include "interpose/compat/sanitizer.h"

#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"

typedef int visit_fn(struct dl_phdr_info *object, size_t size, void *argument);

struct filter {
	visit_fn *visit;
	void *argument;
};

static int visit_theirs(struct dl_phdr_info *object, size_t size, void *argument)
{
	const struct filter *filter = argument;

	if (object->dlpi_phdr == module_at((uintptr_t)visit_theirs)->segments)
		return 0;
	return filter->visit(object, size, filter->argument);
}

static int filtered_list(visit_fn *visit, void *argument)
{
	return REAL(dl_iterate_phdr)(visit_theirs, &(struct filter){ visit, argument });
}

void hide_from_sanitizer(const struct module *caller, struct call *call)
{
	if (text_after(caller->name, "libasan.so") || text_after(caller->name, "libclang_rt.asan"))
		call->target = (uintptr_t)filtered_list;
}
