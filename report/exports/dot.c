/* The flow between components as a Graphviz graph. Its figures are attributes too, for scripts. */
#include "lib/analysis/hot/flow.h"
#include "lib/base/util.h"
#include "report/exports/common.h"
#include "report/page/format.h"
#include "report/sections/parts.h"

#define PEN_WIDTH_MAX 8

/* A label expands backslash escapes and HTML entities, so both are escaped. */
static void write_label_text(const char *raw, FILE *out)
{
	CLEANUP(freep) char *name = export_name(raw, "");

	for (const char *at = name; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
		if (*at == '&')
			fputs("amp;", out);
	}
}

static void write_figure(const char *key, double figure, FILE *out)
{
	if (!isnan(figure))
		fprintf(out, ", %s=\"%.0f\"", key, figure);
}

static void write_node(const struct study *study, const struct component *component, FILE *out)
{
	double share = share_of_time(study, component);

	fprintf(out, "\tc%zu [label=\"", component->index);
	write_label_text(component->name, out);
	fprintf(out, "\\n%s (%s)\", fillcolor=\"0.08 %.3f 1\"", format_ns(component->self_ns).text,
		format_share(share).text, 0.7 * fmin(fmax(or_zero(share), 0), 1));
	write_figure("self_ns", component->self_ns, out);
	fputs("];\n", out);
}

static void write_edge(const struct flow *flow, double longest_ns, FILE *out)
{
	double share = longest_ns > 0 ? or_zero(flow->total_ns) / longest_ns : 0;

	fprintf(out, "\tc%zu -> c%zu [label=\"%s call%s\\n%s%s\", penwidth=%.2f",
		flow->dearest->caller->index, flow->dearest->callee->index,
		format_count(flow->count).text, plural(flow->count),
		flow->timing == TIMING_ESTIMATED ? "~" : "", format_ns(flow->total_ns).text,
		1 + (PEN_WIDTH_MAX - 1) * share);
	write_figure("calls", flow->count, out);
	write_figure("total_ns", flow->total_ns, out);
	fputs("];\n", out);
}

static int write_dot(const struct export_job *job, struct error *err)
{
	struct study study = { 0 };
	int rc = request_study(job->request, &study, err);
	const struct profile *profile = study.profile;

	if (rc < 0)
		return rc;

	size_t count;
	CLEANUP(freep) struct flow *flows = flows_of(profile, &count);
	double longest_ns = 0;

	export_warn(profile);
	fputs("digraph scaler {\n\tnode [shape=box, style=filled, fontname=sans];\n"
	      "\tedge [fontname=sans, fontsize=10];\n",
	      job->out);
	profile_each(component, &profile->components)
		write_node(&study, component, job->out);
	for (size_t i = 0; i < count; i++)
		longest_ns = fmax(longest_ns, flows[i].total_ns);
	for (size_t i = 0; i < count; i++)
		write_edge(&flows[i], longest_ns, job->out);
	fputs("}\n", job->out);
	return 0;
}

const struct export_format dot_export = {
	.name = "dot",
	.write = write_dot,
};
