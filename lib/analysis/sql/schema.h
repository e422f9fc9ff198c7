/* The one schema of --sql and --export sqlite. docs/reference/sql.md describes it. */
#pragma once

/* Its user_version. Columns and tables may be added without a new one. */
#define SQL_SCHEMA_VERSION 1

/* The statements that create it. Ends with NULL. */
extern const char *const sql_schema[];
