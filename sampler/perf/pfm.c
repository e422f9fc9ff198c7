#include "sampler/perf/pfm.h"

#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

const char *pfm_encode(const char *name, void *attr, size_t size)
{
	struct perf_event_attr encoded = { 0 };
	pfm_perf_encode_arg_t arg = { .attr = &encoded, .size = sizeof(arg) };
	int rc = pfm_initialize();

	if (rc == PFM_SUCCESS)
		rc = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &arg);
	memset(attr, 0, size);
	memcpy(attr, &encoded, size < sizeof(encoded) ? size : sizeof(encoded));
	return rc == PFM_SUCCESS ? NULL : pfm_strerror(rc);
}

static bool get_present_pmu(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return pfm_initialize() == PFM_SUCCESS && pfm_get_pmu_info(pmu, info) == PFM_SUCCESS &&
	       info->is_present;
}

static void visit_masks(int index, void (*visit)(const char *, const char *, void *), void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool masked = false;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;

		CLEANUP(freep) char *name = mem_format("%s:%s", event.name, mask.name);

		visit(name, mask.desc, context);
		masked = true;
	}
	if (!masked)
		visit(event.name, event.desc, context);
}

void pfm_each_event(void (*visit)(const char *name, const char *description, void *context),
		    void *context)
{
	pfm_pmu_info_t info;

	for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		if (!get_present_pmu(pmu, &info) || info.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = info.first_event; index >= 0; index = pfm_get_event_next(index))
			visit_masks(index, visit, context);
	}
}
