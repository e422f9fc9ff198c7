/* The variables that --jit sets, on which the recorder and the shim agree. */
#pragma once

/* Names a private folder. A JVM writes a jitdump there, named by its pid. */
#define AGENT_FOLDER_VARIABLE "SCALER_JIT"
#define AGENT_DUMP_FORMAT "%s/%d"

/*
 * The switches are spelt as nobody would, so that they are told from the user's. The one for node,
 * unlike --perf-basic-prof, leaves no log behind in node 20.
 */
#define JIT_NODE_VARIABLE "NODE_OPTIONS"
#define JIT_NODE_OPTION "--perf-basic-prof-only_functions"
#define JIT_PYTHON_VARIABLE "PYTHONPERFSUPPORT"
#define JIT_PYTHON_ON "01"
