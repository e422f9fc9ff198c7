/* A name as valid UTF-8, for the formats that need that. Each result is the caller's to free. */
#pragma once

/* With \xNN for each byte that is not UTF-8. */
char *name_utf8(const char *name);

/* Likewise, and for those that name_printable escapes as steering, whatever the locale. */
char *name_inert(const char *name);
