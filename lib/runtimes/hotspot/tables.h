/* The VMStructs tables, in which a HotSpot JVM describes its structures. The shim reads them too.
 */
#pragma once

#include <stdint.h>

/* Each points at an array that ends in an entry without a type. */
#define FIELDS_VARIABLE "gHotSpotVMStructs"
#define TYPES_VARIABLE "gHotSpotVMTypes"

#define POSITIONS_FLAG "DebugNonSafepoints"

/* The tables' entries have been like this in every version. */
struct field_entry {
	uint64_t type, field, field_type;
	int32_t is_static;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t type, parent;
	int32_t kinds[3];
	uint64_t size;
};
