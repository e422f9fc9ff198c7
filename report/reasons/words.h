/* A runtime's part in a finding, in words. A result that is not const is the caller's to free. */
#pragma once

#include "lib/analysis/finding.h"

/* "the GIL", "the garbage collector" or "the JIT compiler" */
const char *reason_subject(enum reason reason);

/* "the code cache filled at 4.10 s, so methods are not compiled". Not for spinning. */
char *reason_clause(const struct finding *finding);

/* NULL if there is none. `faster` need not be measured; with `gain` it is the later side. */
char *reason_evidence(enum reason reason, const struct conduct *faster,
		      const struct conduct *slower, bool gain);

/* "score (work.py:5)"; NULL if that is unknown. */
char *holder_words(const struct conduct *conduct);

/* "Parser.next, Lexer.scan (C1)"; NULL if none is known. */
char *slow_method_words(const struct conduct *conduct);

/* A sentence; NULL for REASON_NONE. Only REASON_GC needs the conduct. */
const char *reason_remedy(enum reason reason, const struct conduct *conduct);

/* A gain needs none. */
static inline const char *finding_remedy(const struct finding *finding)
{
	if (finding->lacks_cpu)
		return "Give each rank a CPU of its own.";
	return finding_is_gain(finding) ? NULL : reason_remedy(finding->reason, &finding->slower);
}
