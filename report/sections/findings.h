/* Findings in tables and sentences. */
#pragma once

#include "lib/analysis/finding.h"
#include "report/page/view.h"

/* For a table of findings nested in another; fill it with table_findings. */
extern const struct column finding_columns[];

/* `request` is what each finding's next command should read. */
void table_findings(struct table *table, const finding_list *findings,
		    const struct request *request);

/* The table "findings", and the evidence for the first few. Present in JSON even if empty. */
struct table *page_findings(struct page *page, const finding_list *findings,
			    const struct request *request);

/* One finding and its evidence as a sentence, after `lead`. */
void page_evidence(struct page *page, const char *lead, const struct finding *finding);

/* Likewise without the finding itself, which has been said. */
void page_grounds(struct page *page, const char *lead, const struct finding *finding);

/* Suggests recording again with --focus, if the finding names a call. */
void page_second_pass(struct page *page, const struct finding *finding);

/* Suggests the command that looks further into a finding, and then the second pass. */
void page_follow_up(struct page *page, const struct finding *finding,
		    const struct request *request);
