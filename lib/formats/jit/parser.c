#include "lib/formats/jit/parser.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/cursor.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/formats/jit/jitdump.h"

enum state {
	AT_START,
	IN_MAP,
	IN_LONG_LINE,
	IN_DUMP,
	DAMAGED,
};

/* A jitdump's record of a move does not repeat the name. */
struct loaded {
	uint64_t address;
	char *name;
	UT_hash_handle hh;
};

struct jit_parser {
	jit_found *found;
	void *context;
	enum state state;
	bool timed;
	struct loaded *loaded;
	uint64_t to_skip; /* bytes of the current entry that are yet to come */
	size_t used;
	char buffer[JIT_ENTRY_MAX];
};

int jit_open_trusted(const char *path, struct stat *file)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && fstat(fd, file) == 0 && S_ISREG(file->st_mode) &&
	    (!geteuid() || file->st_uid == geteuid()))
		return fd;
	fd_closep(&fd);
	return -1;
}

struct jit_parser *jit_parser_new(jit_found *found, void *context)
{
	struct jit_parser *parser = NEW(struct jit_parser);

	parser->found = found;
	parser->context = context;
	return parser;
}

static void free_loaded(struct loaded *loaded)
{
	free(loaded->name);
	free(loaded);
}

void jit_parser_free(struct jit_parser *parser)
{
	if (parser)
		TABLE_FREE(parser->loaded, free_loaded);
	free(parser);
}

static void report(const struct jit_parser *parser, uint64_t time, uint64_t address, uint64_t size,
		   const char *name)
{
	if (!size || !*name || address > INT64_MAX || size > INT64_MAX - address)
		return;
	parser->found(&(struct record_jit_code){ .time_ns = parser->timed ? (int64_t)time : 0,
						 .address = (int64_t)address,
						 .size = (int64_t)size,
						 .name = name },
		      parser->context);
}

static bool take_hex(char **text, uint64_t *out)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	*out = strtoull(*text, text, 16);

	size_t blanks = strspn(*text, " \t");

	*text += blanks;
	return blanks;
}

/* Each of the next three returns the size of the entry that starts `in`, or 0 if it needs more. */
static uint64_t read_line(struct jit_parser *parser, struct cursor in)
{
	const uint8_t *end = memchr(in.at, '\n', in.left);
	char line[JIT_ENTRY_MAX], *text = line;
	uint64_t address, size;

	if (!end && in.left < JIT_ENTRY_MAX)
		return 0;
	*(char *)mempcpy(line, in.at, end ? end - in.at : JIT_ENTRY_MAX - 1) = '\0';
	if (parser->state == IN_MAP && take_hex(&text, &address) && take_hex(&text, &size))
		report(parser, 0, address, size, text);
	parser->state = end ? IN_MAP : IN_LONG_LINE;
	return end ? (uint64_t)(end + 1 - in.at) : in.left;
}

static uint64_t read_start(struct jit_parser *parser, struct cursor in)
{
	struct cursor magic = in;
	struct jitdump_header header;

	if (cursor_u32(&magic) != JITDUMP_MAGIC && !magic.overrun) {
		parser->state = IN_MAP;
		return read_line(parser, in);
	}
	cursor_copy(&in, &header, sizeof(header));
	if (in.overrun)
		return 0;
	parser->state = header.size < sizeof(header) ? DAMAGED : IN_DUMP;
	parser->timed = !(header.flags & JITDUMP_CPU_CLOCK);
	return header.size;
}

/* Takes the name. */
static void place(struct jit_parser *parser, uint64_t time, uint64_t address, uint64_t size,
		  char *name)
{
	struct loaded *loaded;

	HASH_FIND(hh, parser->loaded, &address, sizeof(address), loaded);
	if (!loaded) {
		loaded = NEW(struct loaded);
		loaded->address = address;
		HASH_ADD(hh, parser->loaded, address, sizeof(address), loaded);
	}
	free(loaded->name);
	loaded->name = name;
	report(parser, time, address, size, name);
}

static void read_load(struct jit_parser *parser, uint64_t time, struct cursor *in)
{
	struct jitdump_load load;

	cursor_copy(in, &load, sizeof(load));
	if (!in->overrun)
		place(parser, time, load.address, load.size,
		      mem_format("%.*s", (int)in->left, (const char *)in->at));
}

static void read_move(struct jit_parser *parser, uint64_t time, struct cursor *in)
{
	struct jitdump_move move;
	struct loaded *loaded;

	cursor_copy(in, &move, sizeof(move));
	HASH_FIND(hh, parser->loaded, &move.old_address, sizeof(move.old_address), loaded);
	if (loaded && !in->overrun)
		place(parser, time, move.address, move.size, mem_string(loaded->name));
}

static uint64_t read_record(struct jit_parser *parser, struct cursor in)
{
	struct jitdump_prefix prefix;

	cursor_copy(&in, &prefix, sizeof(prefix));
	if (in.overrun)
		return 0;
	if (prefix.size < sizeof(prefix)) {
		parser->state = DAMAGED;
		return 0;
	}

	size_t wanted = MIN(prefix.size, JIT_ENTRY_MAX) - sizeof(prefix);

	if (in.left < wanted)
		return 0;
	in.left = wanted;
	if (prefix.kind == JITDUMP_LOAD)
		read_load(parser, prefix.time, &in);
	else if (prefix.kind == JITDUMP_MOVE)
		read_move(parser, prefix.time, &in);
	if (in.overrun)
		parser->state = DAMAGED;
	return prefix.size;
}

static void read_buffer(struct jit_parser *parser)
{
	struct cursor in = cursor_over(parser->buffer, parser->used);

	while (in.left && parser->state != DAMAGED) {
		uint64_t size = parser->state == AT_START  ? read_start(parser, in)
				: parser->state == IN_DUMP ? read_record(parser, in)
							   : read_line(parser, in);

		if (!size)
			break;
		parser->to_skip = size - MIN(size, in.left);
		cursor_take(&in, size - parser->to_skip);
	}
	memmove(parser->buffer, in.at, in.left);
	parser->used = in.left;
}

int jit_parser_feed(struct jit_parser *parser, const void *bytes, size_t size)
{
	struct cursor in = cursor_over(bytes, size);

	while (in.left && parser->state != DAMAGED) {
		size_t skipped = MIN(parser->to_skip, in.left);
		size_t taken = MIN(in.left - skipped, sizeof(parser->buffer) - parser->used);

		cursor_take(&in, skipped);
		parser->to_skip -= skipped;
		cursor_copy(&in, parser->buffer + parser->used, taken);
		parser->used += taken;
		read_buffer(parser);
	}
	return parser->state == DAMAGED ? -EBADMSG : 0;
}
