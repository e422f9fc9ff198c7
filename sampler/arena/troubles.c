#include "sampler/arena/troubles.h"

#include "lib/formats/recording/stream.h"
#include "sampler/output/notes.h"

#define MAX_FILES_NAMED 3 /* in warnings, for each kind of trouble */
#define COMM_LENGTH 15
#define ONLY_UNTIMED UNCOUNTED_EXTENTS
#define NO_CALLS ", so it has samples but no calls"

static const struct wording {
	enum uncounted_extent extent;
	const char *cause;
	const char *warning; /* follows the file's name; NULL where the cause says it all */
} wordings[TROUBLES] = {
	[TROUBLE_STATIC] = { UNCOUNTED_ALL, "static", "is statically linked" NO_CALLS },
	[TROUBLE_PRIVILEGED] = { UNCOUNTED_ALL, "setuid",
				 "is setuid, setgid or has capabilities, so it ran unobserved; "
				 "record it as the user it runs as" },
	[TROUBLE_OTHER_CPU] = { UNCOUNTED_ALL, "32-bit or foreign",
				"is 32-bit or built for another CPU" NO_CALLS },
	[TROUBLE_OTHER_LIBC] = { UNCOUNTED_ALL, "another libc",
				 "uses musl or another libc than the system's glibc" NO_CALLS },
	[TROUBLE_UNREADABLE] = { UNCOUNTED_ALL, "unreadable",
				 "could not be read before it ran" NO_CALLS },
	[TROUBLE_SHIM_UNREACHABLE] = { UNCOUNTED_ALL, "shim out of reach",
				       "ran in a sandbox, or as a user, that cannot read the "
				       "shim" NO_CALLS },
	[TROUBLE_SANDBOX] = { UNCOUNTED_ALL, "sandbox",
			      "ran in a sandbox that leaves no way to the recorder" NO_CALLS },
	[TROUBLE_ADDRESS_SPACE] = { UNCOUNTED_ALL, "ulimit -v",
				    "ran with under 1 GiB of address space (ulimit -v), of which "
				    "the shim would take too much" NO_CALLS },
	[TROUBLE_DATA_LIMIT] = { UNCOUNTED_ALL, "ulimit -d",
				 "ran with under 1 MiB for data (ulimit -d), of which the shim "
				 "would take too much" NO_CALLS },
	[TROUBLE_LONG_COMMAND] = { UNCOUNTED_ALL, "long command",
				   "was given a command of over 16 KiB by system() or "
				   "popen()" NO_CALLS },
	[TROUBLE_ANCESTOR] = { UNCOUNTED_ALL, "parent had no shim",
			       "was started by a program without the shim" NO_CALLS },
	[TROUBLE_UNEXPLAINED] = { UNCOUNTED_ALL, "shim never started",
				  "was started by a raw system call, or never finished "
				  "loading" NO_CALLS },

	[TROUBLE_OBJECTS_FULL] = { UNCOUNTED_SOME, "too many objects",
				   "loaded too many objects: the shim's table is full, and calls "
				   "from the rest went uncounted" },
	[TROUBLE_SLOTS_FULL] = { UNCOUNTED_SOME, "too many imports",
				 "did not fit: the shim's table of imports is full, and some of "
				 "its calls went uncounted" },
	[TROUBLE_ENTRIES_FULL] = { UNCOUNTED_SOME, "too many functions",
				   "filled the shim's table of functions and call sites, and some "
				   "calls went uncounted" },
	[TROUBLE_SEALED] = { UNCOUNTED_SOME, "cannot be patched",
			     "could not be patched, since the system protects its memory; some of "
			     "its calls went uncounted" },
	[TROUBLE_NO_HEADER] = { UNCOUNTED_SOME, "no ELF header in memory", NULL },
	[TROUBLE_ADDRESS_TAKEN] = { UNCOUNTED_SOME, "by pointer", NULL },
	[TROUBLE_FOUND_LATE] = { UNCOUNTED_SOME, "in constructors", NULL },
	[TROUBLE_IGNORED] = { UNCOUNTED_IGNORED, "--ignore", NULL },

	[TROUBLE_STUBS_FULL] = { ONLY_UNTIMED, NULL,
				 "has too many call sites: the shim's table is full, and calls "
				 "from the rest were counted but not timed" },
	[TROUBLE_NO_CLOCK] = { ONLY_UNTIMED, NULL,
			       "forbade reading the clock, as strict seccomp does; its later calls "
			       "were counted but not timed" },
	[TROUBLE_SANITIZER] = { ONLY_UNTIMED, NULL,
				"has a sanitizer, whose stacks need every return address; its "
				"calls were counted but not timed" },
};

void troubles_tell(struct notes *notes, enum trouble why, const char *file, const char *symbol)
{
	size_t like = 0;

	if (why <= TROUBLE_NONE || why >= TROUBLES)
		return;
	vec_each(told, &notes->troubles) {
		if (told->why == why && !strcmp(told->file, file) && !strcmp(told->symbol, symbol))
			return;
		like += told->why == why;
	}
	*vec_add(&notes->troubles) = (struct told){ why, mem_string(file), mem_string(symbol) };

	const struct wording *wording = &wordings[why];
	struct record_uncounted fact = { wording->extent, file, symbol, wording->cause };

	if (wording->extent != ONLY_UNTIMED)
		stream_put(notes->stream,
			   &(struct record){ .kind = RECORD_UNCOUNTED, .uncounted = fact });
	if (wording->warning)
		notes_add(notes, NOTE_WARNING, "%s %s",
			  like < MAX_FILES_NAMED ? file : "at least one more file",
			  wording->warning);
}

bool troubles_explain(const struct notes *notes, const char *comm)
{
	vec_each(told, &notes->troubles)
		if (wordings[told->why].extent == UNCOUNTED_ALL &&
		    !strncmp(told->file, comm, COMM_LENGTH))
			return true;
	return false;
}
