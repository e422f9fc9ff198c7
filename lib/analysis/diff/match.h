/* Names without the parts that change from build to build. Each result is the caller's to free. */
#pragma once

/* Without its version: libz.so.1, libssl-3.0.so and libpython3.11.so.1.0 match their next. */
char *match_component(const char *name);

/* Without a compiler's suffix (.isra.0, .cold, .llvm.123), Rust's hash or ICU's version (_72). */
char *match_symbol(const char *name);
