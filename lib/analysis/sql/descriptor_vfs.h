/*
 * Lets SQLite write to a file that has no name yet, so that an export appears whole or not at all.
 * A database's name is there the number of a descriptor, which stays the caller's. It has no locks,
 * and so no journal.
 */
#pragma once

/* Its name, for sqlite3_open_v2(). */
const char *descriptor_vfs(void);
