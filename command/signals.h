/* For a command that blocks signals, to read them from a descriptor. */
#pragma once

/* Has a signal take its default action, as a shell expects. If that returns, it is blocked. */
void signal_suffer(int number);
