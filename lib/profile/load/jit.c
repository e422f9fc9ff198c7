/* From an address in JIT code to its method, and from a sample to the method that it belongs to. */
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/jit/code_map.h"
#include "lib/formats/jit/names.h"
#include "lib/formats/jit/parser.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/profile/load/loader.h"
#include "lib/profile/roles.h"

#define MAP_FILE_MAX (1 << 30)
#define NOTABLE_SHARE 0.05

void jit_add_code(struct loader *loader, const struct record_jit_code *code)
{
	if (!loader->jit_code)
		loader->jit_code = code_map_new();
	code_map_add(loader->jit_code, code);
	loader->jit_has_markers |= jit_is_marker(code->name);
}

struct map_reader {
	struct loader *loader;
	uint32_t pid;
};

static void on_code(const struct record_jit_code *found, void *context)
{
	const struct map_reader *reader = context;
	struct record_jit_code code = *found;

	code.pid = reader->pid;
	jit_add_code(reader->loader, &code);
}

/* A perf.data holds no names of JIT code, so like perf we look for the map that was left. */
static void read_map_once(struct loader *loader, uint32_t pid)
{
	void **tried = index_slot(&loader->jit_maps_tried, &pid, sizeof(pid));

	if (*tried)
		return;
	*tried = loader;

	CLEANUP(freep) char *path = mem_format(PERF_MAP_FORMAT, pid);
	struct stat file;
	CLEANUP(fd_closep) int fd = jit_open_trusted(path, &file);

	if (fd < 0 || file.st_size > MAP_FILE_MAX)
		return;

	struct jit_parser *parser = jit_parser_new(on_code, &(struct map_reader){ loader, pid });
	char chunk[JIT_ENTRY_MAX];

	for (ssize_t size; (size = read(fd, chunk, sizeof(chunk))) > 0;)
		jit_parser_feed(parser, chunk, size);
	jit_parser_free(parser);
	profile_note(loader->profile, NOTE_INFO,
		     "JIT code is named from this machine's /tmp/perf-PID.map.");
}

struct function *jit_function(struct loader *loader, struct address address,
			      const struct moment *moment)
{
	struct component *jit = address.file->component;

	if (loader->profile->source == SOURCE_PERF_DATA)
		read_map_once(loader, (uint32_t)moment->pid);

	const char *name = loader->jit_code ? code_map_find(loader->jit_code, moment->pid,
							    address.offset, moment->time_ns)
					    : NULL;

	return name ? profile_function(loader->profile, jit, jit_method_name(name)) : jit->unknown;
}

/* NULL unless the address is in JIT code that has a name. */
static struct function *method_at(struct loader *loader, struct address address,
				  const struct moment *moment)
{
	struct function *method =
		address.file && address.file->jit ? jit_function(loader, address, moment) : NULL;

	return method && method != method->component->unknown ? method : NULL;
}

size_t jit_find_owner(struct loader *loader, const struct moment *moment)
{
	const struct address *chain = loader->chain.at;

	if (loader->chain.n < 2 || !chain->file || chain->file == loader->kernel.file)
		return 0;

	const struct function *leaf =
		chain->file->jit ? jit_function(loader, *chain, moment)
				 : code_location(loader, chain->file, chain->offset)->function;
	bool dispatch = jit_is_dispatch(leaf->name);

	for (size_t frame = 1; (dispatch || loader->jit_has_markers) && frame < loader->chain.n;
	     frame++) {
		const struct function *method = method_at(loader, chain[frame], moment);

		if (!method && !dispatch)
			continue;

		/* What a marker calls is the interpreter. Libraries keep their own time. */
		bool interprets = method && jit_is_marker(method->name) &&
				  chain[frame - 1].file == chain->file &&
				  !role_collects(role_of_name(leaf->name, true));

		return method && (dispatch || interprets) ? frame : 0;
	}
	return 0;
}

void jit_note_unnamed(struct loader *loader)
{
	struct profile *profile = loader->profile;
	const struct component *jit = profile_find_component(profile, COMPONENT_JIT);
	double unnamed = jit ? jit->unknown->tally.of[PERF_MEANS_CLOCK].sum : 0;
	double all = profile->tally.of[PERF_MEANS_CLOCK].sum;

	if (unnamed > NOTABLE_SHARE * all)
		profile_note(profile, NOTE_WARNING,
			     "%.0f%% of samples are in JIT code with no name%s.",
			     100 * unnamed / all,
			     loader->jit_code ? ""
					      : "; scaler-record --jit reads a perf map, such as "
						"node --perf-basic-prof writes");
}
