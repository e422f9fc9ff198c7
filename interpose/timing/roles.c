#include "interpose/timing/roles.h"

#include "interpose/adapters/offer.h"
#include "interpose/base/freestanding.h"
#include "interpose/compat/sanitizer.h"
#include "interpose/join/adopt.h"
#include "interpose/join/stay.h"
#include "interpose/patch/slots.h"

/* Globs that begin with two plain letters, each between spaces. A word may be read at any of them.
 */
struct names {
	const char *text;
	size_t size;
};

#define NAMES(list)                                       \
	{                                                 \
		" " list "\0\0\0\0\0\0\0\0", sizeof(list) \
	}

struct group {
	enum role role;
	enum arena_wait wait;
	struct names names;
};

/* These hold whoever defines them, since a sanitizer or a preloaded library may. */
static const struct group anywhere[] = {
	/* They look at their caller, or never return to it. */
	{ ROLE_COUNT_ONLY, ARENA_WAIT_NONE,
	  NAMES("dlopen dlmopen dlsym dlvsym "
		"dl_iterate_phdr mcount _mcount __fentry__ __cyg_profile_func_* __sanitizer_* "
		"__asan_* "
		"__tsan_* __msan_* __ubsan_* __hwasan_* __morestack* longjmp _longjmp siglongjmp "
		"__longjmp_chk setcontext unw_* _Ux86_64_* _ULx86_64_* _Uaarch64_* "
		"_ULaarch64_* ") },
	{ ROLE_SIMPLE, ARENA_WAIT_NONE,
	  NAMES("malloc calloc realloc free _Zn[wa]m _Zd[la]Pv _Zd[la]Pvm ") },
	{ ROLE_RETURNS_TWICE, ARENA_WAIT_NONE,
	  NAMES("setjmp _setjmp sigsetjmp __sigsetjmp getcontext vfork __vfork fork _Fork "
		"clone ") },
};

/* These hold for glibc's own definitions. */
static const struct group in_glibc[] = {
	{ ROLE_LOCATION, ARENA_WAIT_NONE,
	  NAMES("__errno_location __ctype_b_loc __ctype_to*_loc pthread_self ") },
	{ ROLE_LEAF, ARENA_WAIT_NONE,
	  NAMES("memcpy memmove mempcpy memset memcmp memchr memrchr rawmemchr bcmp bzero strlen "
		"strnlen "
		"strcmp strncmp strcasecmp strncasecmp strchr strchrnul strrchr strcpy strncpy "
		"stpcpy "
		"stpncpy strcat strncat strspn strcspn strpbrk strstr wcslen wcscmp wcschr wmemcpy "
		"wmemmove wmemset wmemcmp wmemchr __mem*_chk __st[rp]*cpy_chk __str*cat_chk "
		"__memcmpeq "
		"__ctype_* __tls_get_addr tolower toupper towlower towupper isalnum "
		"isalpha isdigit isspace isprint islower isupper isw* abs labs "
		"pthread_equal pthread_getspecific pthread_mutex_trylock __fdelt_chk sin cos tan "
		"sinf "
		"cosf tanf sincos sincosf asin acos atan atan2 atanf atan2f exp expf exp2 exp2f "
		"expm1 "
		"log logf log2 log2f log10 log1p pow powf sqrt sqrtf tanh tanhf floor floorf ceil "
		"ceilf "
		"round roundf trunc rint nearbyint lrint lround fabs fmin fmax fmod frexp ldexp "
		"modf "
		"hypot strcoll wcscoll wcwidth strtol strtoul strtoll strtoull strtod strtof atoi "
		"atol "
		"mbsinit nl_langinfo malloc_usable_size feof_unlocked ferror_unlocked ") },
	{ ROLE_SIMPLE, ARENA_WAIT_NONE,
	  NAMES("aligned_alloc memalign posix_memalign reallocarray strdup strndup fwrite* fread* "
		"fputs* "
		"fputc* fgetc* fgets* putc* getc getc_unlocked getchar* puts __overflow __uflow "
		"getline "
		"getdelim __getdelim fflush* feof ferror fileno flockfile funlockfile vsnprintf "
		"__vsnprintf_chk mbrtowc mbtowc mbrlen mbstowcs wcrtomb wctomb pthread_once "
		"pthread_setspecific clock_gettime gettimeofday time rand random getenv qsort "
		"bsearch ") },
	{ ROLE_UNLOCK, ARENA_WAIT_NONE, NAMES("pthread_mutex_unlock mtx_unlock ") },
	{ ROLE_WAKE, ARENA_WAIT_NONE,
	  NAMES("pthread_rwlock_unlock pthread_spin_unlock pthread_cond_signal "
		"pthread_cond_broadcast cnd_signal cnd_broadcast ") },
	{ ROLE_POST, ARENA_WAIT_NONE, NAMES("sem_post ") },
	{ ROLE_KILL, ARENA_WAIT_NONE, NAMES("kill sigqueue ") },
	{ ROLE_MUTEX, ARENA_WAIT_LOCK, NAMES("pthread_mutex_*lock mtx_lock mtx_timedlock ") },
	{ ROLE_READ_LOCK, ARENA_WAIT_LOCK,
	  NAMES("pthread_rwlock_rdlock pthread_rwlock_timedrdlock pthread_rwlock_clockrdlock ") },
	{ ROLE_WRITE_LOCK, ARENA_WAIT_LOCK,
	  NAMES("pthread_rwlock_wrlock pthread_rwlock_timedwrlock pthread_rwlock_clockwrlock ") },
	{ ROLE_SPIN_LOCK, ARENA_WAIT_LOCK, NAMES("pthread_spin_lock ") },
	{ ROLE_AWAIT, ARENA_WAIT_CONDITION, NAMES("sem_wait sem_timedwait sem_clockwait ") },
	{ ROLE_CONDITION, ARENA_WAIT_CONDITION, NAMES("pthread_cond_*wait cnd_*wait ") },
	{ ROLE_BARRIER, ARENA_WAIT_BARRIER, NAMES("pthread_barrier_wait ") },
	{ ROLE_WAIT, ARENA_WAIT_JOIN,
	  NAMES("pthread_join pthread_timedjoin_np pthread_clockjoin_np thrd_join wait waitpid "
		"waitid "
		"wait3 wait4 system pclose ") },
	{ ROLE_DESCRIPTOR, ARENA_WAIT_LOCK, NAMES("flock lockf lockf64 ") },
	{ ROLE_WAIT, ARENA_WAIT_LOCK, NAMES("semop semtimedop ") },
	{ ROLE_DESCRIPTOR, ARENA_WAIT_IO,
	  NAMES("read readv pread* __read_chk __pread*_chk write writev pwrite* recv* __recv*_chk "
		"send "
		"sendto sendmsg sendmmsg sendfile* connect fsync fdatasync "
		"sync_file_range eventfd_read ") },
	{ ROLE_ACCEPT, ARENA_WAIT_IO, NAMES("accept accept4 ") },
	{ ROLE_WAIT, ARENA_WAIT_IO,
	  NAMES("splice copy_file_range poll ppoll __*poll_chk select pselect epoll_*wait* msync "
		"msgrcv msgsnd mq_*receive mq_*send ") },
	{ ROLE_WAIT, ARENA_WAIT_SLEEP,
	  NAMES("sleep usleep nanosleep clock_nanosleep thrd_sleep pause sigsuspend sigwait* "
		"sigtimedwait ") },
	{ ROLE_SYSCALL, ARENA_WAIT_NONE, NAMES("syscall ") },
	{ ROLE_FILE_CONTROL, ARENA_WAIT_NONE, NAMES("fcntl fcntl64 ") },
	{ ROLE_FINAL, ARENA_WAIT_NONE, NAMES("_exit _Exit abort exec[lv]* fexecve ") },
	{ ROLE_SIGNAL_STACK, ARENA_WAIT_NONE, NAMES("sigaltstack ") },
};

static const struct names duties[] = {
	[DUTY_SYSCALL] = NAMES("syscall "),
	[DUTY_PRCTL] = NAMES("prctl "),
	[DUTY_GET_LIMIT] = NAMES("getrlimit getrlimit64 "),
	[DUTY_SET_LIMIT] = NAMES("setrlimit setrlimit64 "),
	[DUTY_SWAP_LIMIT] = NAMES("prlimit prlimit64 "),
	[DUTY_LOCK_MEMORY] = NAMES("mlockall "),
	[DUTY_PROTECT] = NAMES("mprotect pkey_mprotect "),
	[DUTY_SET_ACTION] = NAMES("sigaction "),
	[DUTY_SIGNAL_STACK] = NAMES("sigaltstack "),
	[DUTY_CANCEL] = NAMES("pthread_cancel "),
	[DUTY_MAKE_TIMER] = NAMES("timer_create "),
	[DUTY_CLOSE] = NAMES("close "),
	[DUTY_CLOSE_SECOND] = NAMES("dup2 dup3 "),
	[DUTY_CLOSE_STREAM] = NAMES("fclose pclose "),
	[DUTY_CLOSE_FOLDER] = NAMES("closedir "),
	[DUTY_CLOSE_MANY] = NAMES("close_range closefrom freopen freopen64 daemon login_tty "),
	[DUTY_UNWIND] = NAMES("_Unwind_Backtrace "),
	[DUTY_LIST_OBJECTS] = NAMES("dl_iterate_phdr "),
	[DUTY_START_THREAD] = NAMES("pthread_create "),
	[DUTY_LOAD] = NAMES("dlopen dlmopen "),
	[DUTY_LOOK_UP] = NAMES("dlsym dlvsym dlclose "),
};

#define EACH_BYTE 0x0101010101010101ULL

/* The top bit of each byte that is 0, and perhaps of some above such a one. */
static uint64_t zero_bytes(uint64_t word)
{
	return (word - EACH_BYTE) & ~word & EACH_BYTE << 7;
}

static bool is_match(const char *name, const char *symbol)
{
	for (; *name == *symbol && *name != ' '; name++)
		symbol++;
	if (*name != '*' && *name != '[')
		return *name == ' ' && !*symbol;
	char glob[32];
	struct builder builder = BUILDER_OVER(glob);

	builder_add_bytes(&builder, name, strchrnul(name, ' ') - name);
	return text_matches(glob, symbol);
}

/* Every process asks this of each import, so it looks for the first two letters a word at a time.
 */
static bool is_among(struct names names, const char *symbol)
{
	const uint8_t *letters = (const uint8_t *)symbol;
	const uint64_t first = letters[0] * EACH_BYTE, second = first ? letters[1] * EACH_BYTE : 0;

	for (const char *at = names.text; second && at < names.text + names.size; at += 8) {
		uint64_t found =
			zero_bytes((load_word(at) ^ ' ' * EACH_BYTE) | (load_word(at + 1) ^ first) |
				   (load_word(at + 2) ^ second));

		for (; found; found &= found - 1) {
			const char *space = at + __builtin_ctzll(found) / 8;

			if (*space == ' ' && is_match(space + 1, symbol))
				return true;
		}
	}
	return false;
}

static const struct group *find_group(const struct group *groups, size_t count, const char *symbol)
{
	if (text_after(symbol, "_ZN"))
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (is_among(groups[i].names, symbol))
			return &groups[i];
	return NULL;
}

static enum duty find_duty(const struct module *callee, const char *symbol)
{
	/* The first few are calls on the kernel. Anyone's function of such a name may be unrelated.
	 */
	size_t first = callee && callee->is_system ? DUTY_SYSCALL : DUTY_UNWIND;

	if (text_after(symbol, "_Z"))
		return DUTY_NONE;
	for (size_t duty = first; duty < COUNT_OF(duties); duty++)
		if (is_among(duties[duty], symbol))
			return duty;
	return DUTY_NONE;
}

/* The strongest thing that a list of the user's patterns asks for, or 0. */
static unsigned requested(const char *patterns, const struct module *callee, const char *symbol)
{
	unsigned strongest = PATTERN_END;

	for (const char *at = patterns; *at != PATTERN_END;) {
		unsigned use = (unsigned char)*at;
		const char *object = at + 1;
		const char *name = object + strlen(object) + 1;

		if (use > strongest && text_matches_symbol(name, symbol) &&
		    (!callee || text_matches(object, callee->name)))
			strongest = use;
		at = name + strlen(name) + 1;
	}
	return strongest;
}

/* What the lists above say of a function. */
union traits {
	struct {
		uint32_t role : 5, wait : 3, duty : 5, sum : 19;
	};
	uint32_t word;
};

_Static_assert(ROLE_IGNORED < 1 << 5 && ARENA_WAIT_SLEEP < 1 << 3 && DUTY_WRAP < 1 << 5, "");

static union traits find_traits(const struct module *callee, const char *symbol)
{
	const struct group *group = find_group(anywhere, COUNT_OF(anywhere), symbol);

	if (!group && callee && callee->is_system)
		group = find_group(in_glibc, COUNT_OF(in_glibc), text_source_name(symbol));
	return (union traits){ .role = group ? group->role : ROLE_PLAIN,
			       .wait = group ? group->wait : ARENA_WAIT_NONE,
			       .duty = find_duty(callee, symbol) };
}

/* They decide how a call is made, so damage must not pass for them. The sum is never 0. */
static union traits sealed(union traits traits, const struct arena_entry *edge)
{
	traits.sum = 0;
	traits.sum = hash_word(hash_word(1, (char *)edge - arena->entries), traits.word) >> 45 | 1;
	return traits;
}

/* Searching the lists is most of the work of a first call, so one process does it for the rest. */
static union traits recall_traits(const struct slot *slot, const struct module *callee,
				  const char *symbol)
{
	struct arena_entry *edge = edge_entry(modules[slot->module].object, callee->object, symbol);

	if (!edge || !callee->object)
		return find_traits(callee, symbol);
	union traits traits = { .word = __atomic_load_n(&edge->traits, __ATOMIC_RELAXED) };

	if (traits.word == sealed(traits, edge).word)
		return traits;
	traits = sealed(find_traits(callee, symbol), edge);
	__atomic_store_n(&edge->traits, traits.word, __ATOMIC_RELAXED);
	return traits;
}

void role_assign(struct slot *slot, const struct module *callee, const char *symbol)
{
	enum pattern_use use = requested(arena->patterns, callee, symbol);

	if (!use && sanitizer_needs_callers() && !requested(arena->trace_patterns, callee, symbol))
		use = PATTERN_COUNT_ONLY;
	union traits traits = callee && use != PATTERN_IGNORE ? recall_traits(slot, callee, symbol)
							      : find_traits(callee, symbol);
	enum role role = traits.role;

	if (use == PATTERN_IGNORE)
		role = ROLE_IGNORED;
	else if (use == PATTERN_COUNT_ONLY && role < ROLE_COUNT_ONLY)
		role = ROLE_COUNT_ONLY;
	slot->role = role;
	slot->duty = UNLIKELY(joined) && callee && callee->is_system && adopt_wrapper(symbol)
			     ? DUTY_WRAP
			     : traits.duty;
	if (!slot->duty && (modules[slot->module].runtime || (callee && callee->runtime)))
		slot->duty = offer_duty(&modules[slot->module], callee, symbol);
	slot->wait = traits.wait;
}

struct lock_test role_lock_test(enum role role)
{
	/* In a rwlock's first word, bit 0 is the write phase, bit 1 a writer, the rest readers. */
	switch (role) {
	case ROLE_WAKE: /* there is no telling */
	case ROLE_POST:
		return (struct lock_test){ .free_value = 1 };
	case ROLE_UNLOCK: /* a thread that goes to sleep on a mutex makes it 2 */
		return (struct lock_test){ .busy_mask = ~0U, .free_value = 1 };
	case ROLE_READ_LOCK:
		return (struct lock_test){ .busy_mask = 2 };
	case ROLE_WRITE_LOCK:
		return (struct lock_test){ .busy_mask = ~1U };
	case ROLE_SPIN_LOCK:
		return (struct lock_test){ .busy_mask = ~0U, .free_value = ARCH_SPIN_LOCK_FREE };
	default:
		return (struct lock_test){ .busy_mask = ~0U };
	}
}
