/* What devices ran, from which lines, and what keeps them or the host from working. */
#include "lib/analysis/devices/devices.h"

#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/sections/findings.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"
#include "report/sections/waits.h"

static const struct column device_columns[] = {
	{ .key = "name", .title = "Device", .unit = UNIT_NAME },
	{ .key = "busy_ns", .title = "Busy", .unit = UNIT_NS },
	{ .key = "kernel_ns", .title = "Kernels", .unit = UNIT_NS },
	{ .key = "copy_ns", .title = "Copies", .unit = UNIT_NS },
	{ .key = "starved_ns", .title = "Starved", .unit = UNIT_NS },
	{ .key = "lanes", .title = "Lanes", .unit = UNIT_COUNT, .spare = 1 },
	{ 0 },
};

static const struct column kernel_columns[] = {
	{ .key = "name", .title = "Kernel", .unit = UNIT_SYMBOL },
	{ 0 },
};

static const struct column copy_columns[] = {
	{ .key = "name", .title = "Copy", .unit = UNIT_NAME },
	{ .key = "bytes", .title = "Bytes", .unit = UNIT_COUNT },
	{ .key = "bytes_per_ns", .title = "GB/s", .unit = UNIT_RATIO, .spare = 1 },
	{ 0 },
};

static const struct column launch_columns[] = {
	{ .key = "device", .title = "Device", .unit = UNIT_NAME, .spare = 2 },
	{ .key = "count", .title = "Count", .unit = UNIT_COUNT },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "awaited_ns", .title = "Awaited", .unit = UNIT_NS, .spare = 3 },
	{ .key = "mean_ns", .title = "Mean", .unit = UNIT_NS, .spare = 3 },
	{ .key = "max_ns", .title = "Longest", .unit = UNIT_NS, .spare = 5 },
	{ .key = "mean_queued_ns", .title = "Queued", .unit = UNIT_NS, .spare = 4 },
	{ .key = "call_ns", .unit = UNIT_NS },
	{ .key = "where", .title = "Line", .unit = UNIT_NAME },
	{ 0 },
};

static const struct column block_columns[] = {
	{ .key = "lane", .unit = UNIT_NAME },
	{ .key = "pid", .unit = UNIT_ID },
	{ .key = "component", .unit = UNIT_NAME },
	{ .key = "name", .unit = UNIT_SYMBOL },
	{ .key = "from_ns", .unit = UNIT_NS },
	{ .key = "to_ns", .unit = UNIT_NS },
	{ .key = "busy_ns", .unit = UNIT_NS },
	{ .key = "single", .unit = UNIT_FLAG },
	{ 0 },
};

static void add_blocks(struct page *page, const struct profile *profile)
{
	struct table *table = page_table(page, "blocks", block_columns);
	lane_block_list blocks = { 0 };

	table->json_only = table->fixed = true;
	devices_draw(profile, &blocks);
	vec_each(block, &blocks) {
		table_row(table);
		table_text(table, "lane", block->lane->name);
		table_number(table, "pid", (double)block->lane->pid);
		table_text(table, "component", block->function->component->name);
		table_text(table, "name", block->function->name);
		table_number(table, "from_ns", block->from_ns);
		table_number(table, "to_ns", block->to_ns);
		table_number(table, "busy_ns", block->busy_ns);
		table_number(table, "single", block->is_one);
	}
	vec_free(&blocks);
}

static void add_devices(struct page *page, const struct devices *devices)
{
	struct table *table = page_table(page, "devices", device_columns);

	table->shown = ROWS_FEW;
	profile_each(device, &devices->devices) {
		table_row(table);
		table_text(table, "name", device->name);
		table_number(table, "busy_ns", device->busy_ns);
		table_number(table, "kernel_ns", device->kernel_ns);
		table_number(table, "copy_ns", device->copy_ns);
		table_number(table, "starved_ns", device->starved_ns);
		table_number(table, "lanes", (double)device->lanes);
	}
}

static void add_launches(struct page *page, const struct devices *devices, enum operation_kind kind)
{
	struct table *table = kind == OPERATION_KERNEL ? page_table(page, "kernels", kernel_columns)
						       : page_table(page, "copies", copy_columns);

	table_extend(table, launch_columns);
	table_extend(table, path_columns);
	table->shown = kind == OPERATION_KERNEL ? ROWS_SOME : ROWS_FEW;
	if (devices->devices.n == 1)
		table_hide(table, "device");
	profile_each(launch, &devices->launches) {
		if (launch->kind != kind)
			continue;
		table_row(table);
		table_text(table, "name", launch->name);
		table_text(table, "device", launch->device);
		table_number(table, "count", launch->count);
		table_number(table, "total_ns", launch->total_ns);
		table_number(table, "awaited_ns", launch->awaited_ns);
		table_number(table, "mean_ns", launch->total_ns / launch->count);
		table_number(table, "max_ns", launch->max_ns);
		table_number(table, "mean_queued_ns", launch->queued_ns / launch->count);
		table_number(table, "call_ns", launch->call_ns);
		table_number(table, "bytes", launch->bytes);
		table_number(table, "bytes_per_ns",
			     launch->total_ns > 0 ? launch->bytes / launch->total_ns : NAN);
		table_path(table, &launch->path);
	}
}

static struct finding *add_at(finding_list *findings, enum cause cause, const struct site *site)
{
	return findings_add(findings, cause, site->callee->name,
			    site->edge ? site->edge->symbol : NULL,
			    site->edge ? site->edge->caller->name : NULL);
}

static struct finding *add_sync(finding_list *findings, const struct wait_group *group)
{
	struct finding *finding = add_at(findings, group->cause, group->site);

	finding->text = wait_words(group);
	finding->reason = group->reason;
	if (group->blame.component)
		finding_blame(finding, group->blame.component->name, group->blame.function);
	devices_path(group->site, group->stack, &finding->path);
	return finding;
}

static struct finding *add_starved(finding_list *findings, const struct device_total *device)
{
	const struct activity *work = device->starving_work;
	const struct site *wait = device->starving_wait;
	struct finding *finding =
		wait ? add_at(findings, CAUSE_SERIAL_PHASE, wait)
		     : findings_add(findings, CAUSE_SERIAL_PHASE,
				    work ? work->component->name : NULL,
				    work ? work->function : NULL,
				    work && work->edge ? work->edge->caller->name : NULL);
	CLEANUP(freep)
	char *doing = finding->component ? code_words(finding->component, finding->function) : NULL;

	finding->reason = REASON_DEVICE_STARVED;
	finding->text = mem_format("the device has nothing to do for %s%s%s",
				   format_ns(device->starved_ns).text,
				   !doing ? ""
				   : wait ? ", while the host mostly waits in "
					  : ", while the host mostly runs ",
				   doing ?: "");
	if (wait)
		devices_path(wait, device->starving_stack, &finding->path);
	else if (device->starving_stack)
		path_of_charge(&(struct charge){ .stack = device->starving_stack, .placed = true },
			       &finding->path);
	return finding;
}

static struct finding *add_of_launch(finding_list *findings, const struct device_trouble *trouble)
{
	const struct launch_total *launch = trouble->launch;
	bool copies = launch->kind == OPERATION_COPY;
	struct finding *finding =
		add_at(findings, copies ? CAUSE_IO_WAIT : CAUSE_MORE_CALLS, launch->site);
	CLEANUP(freep) char *name = symbol_in_sentence(launch->name);

	finding->reason = copies ? REASON_DEVICE_COPIES : REASON_SMALL_KERNELS;
	finding_blame(finding, copies ? COMPONENT_COPY : COMPONENT_DEVICE, launch->name);
	if (copies)
		finding->text = mem_format("copies take %s and kernels only %s; the longest are %s",
					   format_ns(trouble->device->copy_ns).text,
					   format_ns(trouble->device->kernel_ns).text, name);
	else
		finding->text = mem_format("%s runs for %s, but each of its %s launches takes %s",
					   name, format_ns(launch->total_ns / launch->count).text,
					   format_count(launch->count).text,
					   format_ns(launch->call_ns / launch->count).text);
	vec_each(spot, &launch->path)
		*vec_add(&finding->path) = *spot;
	return finding;
}

static void add_findings(const struct request *request, struct page *page,
			 const struct devices *devices)
{
	CLEANUP(findings_free) finding_list findings = { 0 };

	vec_each(trouble, &devices->troubles) {
		struct finding *finding = trouble->waits ? add_sync(&findings, trouble->waits)
					  : trouble->launch
						  ? add_of_launch(&findings, trouble)
						  : add_starved(&findings, trouble->device);

		finding->wall_ns = trouble->wall_ns;
	}
	findings_rank(&findings);
	page_findings(page, &findings, request)->json_only = true;
}

static void add_next(const struct request *request, struct page *page,
		     const struct launch_total *longest)
{
	CLEANUP(freep)
	char *pattern = mem_format(
		"%s:%s=50", longest->kind == OPERATION_COPY ? COMPONENT_COPY : COMPONENT_DEVICE,
		longest->name);

	request_suggest(request, page, "what-if", pattern);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(devices_release) struct devices devices = { 0 };
	struct study study = { 0 };
	int rc = request_study(request, &study, err);

	if (rc < 0)
		return rc;
	devices_analyse(&devices, study.history);
	devices_find_troubles(&devices, study.profile, study.waits);
	page_introduce(page, study.profile);
	add_findings(request, page, &devices);
	add_devices(page, &devices);
	add_launches(page, &devices, OPERATION_KERNEL);
	add_launches(page, &devices, OPERATION_COPY);
	add_blocks(page, study.profile);
	if (!devices.launches.n) {
		page_add(page, SECTION_SENTENCE,
			 "No kernel or copy of OpenCL or CUDA was recorded.");
		return 0;
	}
	page_add(page, SECTION_SENTENCE,
		 "Times are the device's own. Queued is the mean time from a launch to its start. "
		 "Starved is the time between its work in which none had been issued. Awaited is "
		 "its "
		 "part of the host's waiting.");
	if (devices.folded > 0)
		page_add(page, SECTION_NOTE,
			 "%s of them came too fast to keep singly. Their sums are exact, but their "
			 "places in time are estimates.",
			 format_share(devices.folded).text);
	add_next(request, page, devices.launches.at[0]);
	return 0;
}

const struct view devices_view = {
	.flag = { .name = "devices", .help = "kernels and copies, and what holds them back" },
	.comparable = true,
	.build = build,
};
