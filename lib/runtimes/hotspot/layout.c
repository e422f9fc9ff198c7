#include "lib/runtimes/hotspot/layout.h"

#include <string.h>

#include "lib/base/util.h"
#include "lib/runtimes/hotspot/tables.h"

#define ENTRIES_MAX 4096 /* a table has about a thousand, and so have the flags */
#define HOTSPOT_AHEAD 17 /* JDK 8 has HotSpot 25 */
#define NAME_SIZE 40     /* more than any that is wanted */

const char *const variable_names[VARIABLES] = {
	FIELDS_VARIABLE,
	TYPES_VARIABLE,
	"_ZN13CompileBroker24_should_compile_new_jobsE",
	"_ZN12StubCodeDesc5_listE",
};

enum versions {
	V8 = 1,
	V11 = 2,
	V17 = 4,
	V21 = 8,
	V25 = 16,
	SINCE_17 = V17 | V21 | V25,
	SINCE_11 = V11 | SINCE_17,
	V11_TO_21 = V11 | V17 | V21,
	ALL = V8 | SINCE_11,
};

static const int known_versions[] = { 8, 11, 17, 21, 25 };

#define AT(member) offsetof(struct layout, member)

static const struct wanted {
	const char *type, *field; /* without a field, the type's size */
	size_t member;
	enum versions in;
} wanted[] = {
	{ "Abstract_VM_Version", "_vm_major_version", AT(version_at), ALL },
	{ "CodeCache", "_heaps", AT(heaps_at), SINCE_11 },
	{ "CodeCache", "_heap", AT(only_heap_at), V8 },
	{ "StubRoutines", "_call_stub_return_address", AT(entry_return_at), ALL },
	{ "JVMFlag", "flags", AT(flags_at), SINCE_11 },
	{ "JVMFlag", "numFlags", AT(n_flags_at), SINCE_11 },
	{ "JVMFlag", NULL, AT(flag_size), SINCE_11 },
	{ "JVMFlag", "_name", AT(flag_name), SINCE_11 },
	{ "JVMFlag", "_addr", AT(flag_value), SINCE_11 },
	{ "Flag", "flags", AT(flags_at), V8 },
	{ "Flag", "numFlags", AT(n_flags_at), V8 },
	{ "Flag", NULL, AT(flag_size), V8 },
	{ "Flag", "_name", AT(flag_name), V8 },
	{ "Flag", "_addr", AT(flag_value), V8 },
	{ "GenericGrowableArray", "_len", AT(array_length), V11 },
	{ "GrowableArrayBase", "_len", AT(array_length), SINCE_17 },
	{ "GrowableArray<int>", "_data", AT(array_items), SINCE_11 },
	{ "CodeHeap", "_memory", AT(heap_memory), ALL },
	{ "CodeHeap", "_segmap", AT(heap_map), ALL },
	{ "CodeHeap", "_log2_segment_size", AT(heap_shift), ALL },
	{ "VirtualSpace", "_low_boundary", AT(space_start), ALL },
	{ "VirtualSpace", "_high_boundary", AT(space_end), ALL },
	{ "HeapBlock", NULL, AT(block_size), ALL },
	{ "HeapBlock::Header", "_used", AT(block_is_used), ALL },
	{ "CodeBlob", "_name", AT(blob_name), ALL },
	{ "CodeBlob", "_size", AT(blob_size), ALL },
	{ "CodeBlob", "_frame_complete_offset", AT(blob_complete), ALL },
	{ "CodeBlob", "_frame_size", AT(blob_frame_words), ALL },
	{ "CodeBlob", "_code_begin", AT(blob_code), V11_TO_21 },
	{ "CodeBlob", "_code_offset", AT(blob_code_offset), V8 | V25 },
	{ "CodeBlob", "_mutable_data", AT(blob_mutable), V25 },
	{ "CodeBlob", "_relocation_size", AT(blob_relocations_size), V25 },
	{ "CompiledMethod", "_method", AT(nmethod_method), V11_TO_21 },
	{ "CompiledMethod", "_scopes_data_begin", AT(nmethod_scopes), V11_TO_21 },
	{ "CompiledMethod", "_deopt_handler_begin", AT(nmethod_deopt), V11_TO_21 },
	{ "CompiledMethod", "_deopt_mh_handler_begin", AT(nmethod_handle_deopt), V11_TO_21 },
	{ "nmethod", "_method", AT(nmethod_method), V8 | V25 },
	{ "nmethod", "_comp_level", AT(nmethod_level), ALL },
	{ "nmethod", "_orig_pc_offset", AT(nmethod_original_pc), ALL },
	{ "nmethod", "_scopes_pcs_offset", AT(nmethod_pcs), ALL },
	{ "nmethod", "_dependencies_offset", AT(nmethod_pcs_end), V8 | V11_TO_21 },
	{ "nmethod", "_metadata_offset", AT(nmethod_metadata), V8 | V11_TO_21 },
	{ "nmethod", "_immutable_data", AT(nmethod_immutable), V25 },
	{ "nmethod", "_scopes_data_offset", AT(nmethod_scopes_offset), V8 | V25 },
	{ "nmethod", "_deopt_handler_offset", AT(nmethod_deopt_offset), V25 },
	{ "nmethod", "_deopt_mh_handler_offset", AT(nmethod_handle_deopt_offset), V25 },
	{ "nmethod", "_deoptimize_offset", AT(nmethod_deopt_offset), V8 },
	{ "nmethod", "_deoptimize_mh_offset", AT(nmethod_handle_deopt_offset), V8 },
	{ "PcDesc", NULL, AT(pc_size), ALL },
	{ "PcDesc", "_pc_offset", AT(pc_offset), ALL },
	{ "PcDesc", "_scope_decode_offset", AT(pc_scope), ALL },
	{ "Method", "_constMethod", AT(method_constant), ALL },
	{ "ConstMethod", NULL, AT(constant_size), ALL },
	{ "ConstMethod", "_constants", AT(constant_pool), ALL },
	{ "ConstMethod", "_flags", AT(constant_flags), V8 | V11 | V17 },
	{ "ConstMethod", "_flags._flags", AT(constant_flags), V21 | V25 },
	{ "ConstMethod", "_name_index", AT(constant_name), ALL },
	{ "ConstMethod", "_code_size", AT(constant_code_size), ALL },
	{ "ConstantPool", NULL, AT(pool_size), ALL },
	{ "ConstantPool", "_length", AT(pool_length), ALL },
	{ "ConstantPool", "_pool_holder", AT(pool_class), ALL },
	{ "ConstantPool", "_source_file_name_index", AT(pool_file), SINCE_17 },
	{ "InstanceKlass", "_source_file_name_index", AT(class_file), V8 | V11 },
	{ "Klass", "_name", AT(class_name), ALL },
	{ "Symbol", "_length", AT(symbol_length), ALL },
	{ "Symbol", "_body", AT(symbol_text), ALL },
};

void layout_read_text(struct target *target, uint64_t address, char *out, size_t size)
{
	size_t length = 0;

	while (length < size - 1 && (out[length] = (char)target_byte(target, address + length)))
		length++;
	out[length] = '\0';
}

struct filling {
	struct layout *layout;
	struct target *target;
	bool is_found[ARRAY_SIZE(wanted)];
};

static void fill(struct filling *filling, uint64_t type_at, uint64_t field_at, uint64_t value)
{
	char type[NAME_SIZE], field[NAME_SIZE];

	layout_read_text(filling->target, type_at, type, sizeof(type));
	layout_read_text(filling->target, field_at, field, sizeof(field));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!strcmp(type, wanted[i].type) && !strcmp(field, wanted[i].field ?: "")) {
			memcpy((char *)filling->layout + wanted[i].member, &value, sizeof(value));
			filling->is_found[i] = true;
		}
	}
}

static bool is_complete(const struct filling *filling)
{
	unsigned version = 0;

	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++)
		version |= (filling->layout->version == known_versions[i]) << i;
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (wanted[i].in & version && !filling->is_found[i])
			return false;
	return version && filling->layout->pc_size;
}

bool layout_read(struct layout *layout, struct target *target, const uint64_t variables[VARIABLES])
{
	struct filling filling = { layout, .target = target };
	uint64_t fields = target_word(target, variables[VARIABLE_STRUCTS]);
	uint64_t types = target_word(target, variables[VARIABLE_TYPES]);
	struct field_entry field;
	struct type_entry type;

	*layout = (struct layout){ 0 };
	for (size_t i = 0; i < ENTRIES_MAX; i++) {
		if (!target_read(target, fields + i * sizeof(field), &field, sizeof(field)) ||
		    !field.type)
			break;
		fill(&filling, field.type, field.field,
		     field.is_static ? field.address : field.offset);
	}
	for (size_t i = 0; i < ENTRIES_MAX; i++) {
		if (!target_read(target, types + i * sizeof(type), &type, sizeof(type)) ||
		    !type.type)
			break;
		fill(&filling, type.type, 0, type.size);
	}
	layout->version = target_int(target, layout->version_at);
	/* Until 9, HotSpot had numbers of its own. */
	if (layout->only_heap_at)
		layout->version -= HOTSPOT_AHEAD;
	return is_complete(&filling);
}

uint64_t layout_find_flag(const struct layout *layout, struct target *target, const char *name)
{
	uint64_t flag = target_word(target, layout->flags_at);
	uint64_t count = target_word(target, layout->n_flags_at);
	char text[NAME_SIZE];

	for (size_t i = 0; i < count && i < ENTRIES_MAX; i++, flag += layout->flag_size) {
		layout_read_text(target, target_word(target, flag + layout->flag_name), text,
				 sizeof(text));
		if (!strcmp(text, name))
			return target_word(target, flag + layout->flag_value);
	}
	return 0;
}
