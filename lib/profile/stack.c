#include "lib/profile/stack.h"

#include "lib/base/hashmap.h"
#include "lib/profile/roles.h"
#include "lib/profile/wait_kinds.h"

struct location *profile_add_location(struct profile *profile)
{
	struct location *location = NEW(struct location);

	location->index = profile->locations.n;
	return *vec_add(&profile->locations) = location;
}

struct location *profile_location_of(struct profile *profile, struct function *function)
{
	if (!function->whole) {
		function->whole = profile_add_location(profile);
		function->whole->function = function;
	}
	return function->whole;
}

const struct stack *profile_stack(struct profile *profile, const struct stack *caller,
				  const struct location *location, enum reach reach)
{
	const uint32_t key[] = { caller ? REACHES + caller->index : reach, location->index };
	void **slot = index_slot(&profile->stack_index, key, sizeof(key));

	if (!*slot) {
		struct stack *stack = NEW(struct stack);

		*stack = (struct stack){ profile->stacks.n, caller, location,
					 .reach = caller ? caller->reach : reach };
		stack->role = profile->roles ? role_of_frame(stack) : ROLE_NONE;
		*slot = *vec_add(&profile->stacks) = stack;
	}
	return *slot;
}

/* A build with -trimpath leaves only the package's name, and any other the whole of $GOROOT. */
static bool is_of_gos_library(const char *path)
{
	const char *root = strstr(path, "/go/src/");

	return name_matches(path, GLOBS("*.go", "*.s")) &&
	       name_matches(root ? root + strlen("/go/src/") : path,
			    GLOBS("bufio/*", "bytes/*", "compress/*", "container/*", "context/*",
				  "crypto/*", "database/*", "encoding/*", "fmt/*", "hash/*",
				  "internal/*", "io/*", "log/*", "maps/*", "math/*", "net/*",
				  "os/*", "path/*", "reflect/*", "regexp/*", "runtime/*",
				  "slices/*", "sort/*", "strconv/*", "strings/*", "sync/*",
				  "syscall/*", "time/*", "unicode/*", "vendor/*"));
}

static bool is_the_systems(const char *path)
{
	return name_matches(path,
			    GLOBS("/usr/include/*", "/usr/local/include/*", "/usr/lib*",
				  "/usr/share/*", "*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*",
				  "*/sysroot/*", "/rustc/*", "/usr/src/rustc*", "library/*",
				  "*/.rustup/*", "*/.cargo/registry/*", "/usr/local/go/*",
				  "*/src/runtime/*.go", "runtime/*", "*/pkg/mod/*", "<*>", "node:*",
				  "*/node_modules/*", "*/lib/python3*/*", "/usr/local/src/conda/*",
				  "java/*.java", "javax/*.java", "jdk/*.java", "sun/*.java",
				  "com/sun/*.java", "scala/*.scala", "kotlin/*.kt"));
}

struct source_file *profile_source_file(struct profile *profile, const char *path)
{
	void **slot = index_slot(&profile->source_index, path, strlen(path));

	if (!*slot) {
		struct source_file *file = *slot = NEW(struct source_file);

		*file = (struct source_file){ .path = profile_text(profile, path),
					      .size = -1,
					      .of_the_system = is_the_systems(path) ||
							       is_of_gos_library(path) };
	}
	return *slot;
}
