/* Which Debian package has a file's debug symbols. */
#pragma once

#define PACKAGE_LISTS "/var/lib/dpkg/info"

/*
 * The name of the debug package of the one that installed a file, for the caller to free; NULL if
 * none did. `lists` is PACKAGE_LISTS. This reads the list of every package: some tens of ms.
 */
char *package_with_symbols(const char *lists, const char *path);
