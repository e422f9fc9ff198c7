/* The variable that --jit sets, on which the recorder and the shim agree. */
#pragma once

/* Names a private folder. A JVM writes a jitdump there, named by its pid. */
#define AGENT_FOLDER_VARIABLE "SCALER_JIT"
#define AGENT_DUMP_FORMAT "%s/%d"
