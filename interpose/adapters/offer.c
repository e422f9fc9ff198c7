/*
 * Most runtimes load a tool that a variable names. The shim answers the runtime's own getenv() with
 * the adapter's path, so the environment never holds it. For any other runtime, the shim loads the
 * adapter at the first call, and lets it stand in for the functions that it chooses.
 */
#include "interpose/adapters/offer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpose/adapters/relay.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/compat/environment.h"
#include "interpose/join/stay.h"
#include "interpose/patch/slots.h"

#define NOTE_SIZE 256

struct offer {
	char title[16];
	char runtime[24]; /* a glob for its soname */
	char file[16];    /* between OWN_FILE_PREFIX and ".so" */
	char headers[24]; /* that it cannot be built without */
	char variable[24];
	bool is_list;     /* the variable may name several tools, between colons */
	char symbols[16]; /* a glob. They must take no floating-point argument. */
};

static const struct offer offers[] = {
	{ "OpenCL", "libOpenCL*", "opencl", "opencl-c-headers", "OPENCL_LAYERS", true, "cl[A-Z]*" },
	{ "CUDA", "libcuda.so*", "cuda", "CUPTI's headers", .variable = "CUDA_INJECTION64_PATH" },
	{ "CUDA", "libcupti.so*", "cuda", "CUPTI's headers", .symbols = "cupti*" },
	{ "OpenMP", "libomp.so*", "openmp", "libomp-dev", .variable = "OMP_TOOL_LIBRARIES" },
	{ "MPI", "libmpi.so*", "mpi", .symbols = "*MPI[_X]*" },
	{ "MPI", "libmpich.so*", "mpi", .symbols = "*MPI[_X]*" },
};

void offer_consider(struct module *module)
{
	const char *soname = module->dynamic.soname;

	module->runtime = 0;
	/* A shim that joined a running process will leave it again, which an adapter could not. */
	if (joined || module->scope != modules[0].scope)
		return;
	for (size_t i = 0; i < COUNT_OF(offers); i++)
		if (text_matches(offers[i].runtime, soname))
			module->runtime = i + 1;

	const struct adapter_host **host =
		text_after(module->name, OWN_FILE_PREFIX)
			? dynamic_address(&module->dynamic, "scaler_host")
			: NULL;

	if (host) {
		module->is_shim = true;
		*host = relay_open();
	}
}

enum duty offer_duty(const struct module *caller, const struct module *callee, const char *symbol)
{
	if (caller->runtime && *offers[caller->runtime - 1].variable &&
	    (strcmp(symbol, "getenv") == 0 || text_matches("*secure_getenv", symbol)))
		return DUTY_GET_VARIABLE;
	if (callee && callee->runtime && text_matches(offers[callee->runtime - 1].symbols, symbol))
		return DUTY_ADAPT;
	return DUTY_NONE;
}

static void warn(const struct offer *offer, const char *cause, const char *detail)
{
	char text[NOTE_SIZE];
	struct builder note = BUILDER_OVER(text);

	builder_add(&note, "what ");
	builder_add(&note, offer->title);
	builder_add(&note, " does for the program is not recorded: ");
	builder_add(&note, cause);
	builder_add(&note, detail);
	relay_warn(text);
}

static void warn_of_lack(const struct offer *offer, const char *file)
{
	char text[NOTE_SIZE];
	struct builder detail = BUILDER_OVER(text);

	builder_add(&detail, file);
	builder_add(&detail, *offer->headers ? "; build it again with " : "; install it again");
	builder_add(&detail, offer->headers);
	warn(offer, "this Scaler lacks ", text);
}

/* It is beside the shim, which may have been loaded through the recorder's descriptor. */
static bool find_file(const struct offer *offer, struct builder *path)
{
	const char *shim = environment_shim();
	long length = text_after(shim, "/proc/")
			      ? SYSCALL(SYS_readlinkat, AT_FDCWD, shim, path->text, path->size - 1)
			      : 0;

	if (length > 0)
		path->text[length] = '\0';
	else
		builder_add(path, shim);
	path->used = text_base_name(path->text) - path->text;
	builder_add(path, OWN_FILE_PREFIX);
	builder_add(path, offer->file);
	builder_add(path, ".so");
	if (*path->text != '/' || *strchrnul(path->text, ':') ||
	    SYSCALL(SYS_faccessat, AT_FDCWD, shim, R_OK) < 0)
		warn(offer, "it cannot load a library from Scaler's folder", "");
	else if (SYSCALL(SYS_faccessat, AT_FDCWD, path->text, R_OK) < 0)
		warn_of_lack(offer, text_base_name(path->text));
	else
		return true;
	return false;
}

static const struct offer *offer_of_variable(const char *name)
{
	for (size_t i = 0; name && *name && i < COUNT_OF(offers); i++)
		if (strcmp(name, offers[i].variable) == 0)
			return &offers[i];
	return NULL;
}

/* In a list the adapter comes first, which puts it between the user's tools and the driver. */
static char *answer(const char *name)
{
	static char values[COUNT_OF(offers)][2 * PATH_MAX] LARGE;
	const struct offer *offer = offer_of_variable(name);
	struct builder value = BUILDER_OVER(values[offer - offers]);
	char *users = ((__typeof__(getenv) *)real_from("libc.so.6", "getenv"))(name);

	if (users && *users && !offer->is_list) {
		warn(offer, "another tool is named in ", name);
		return users;
	}
	if (!find_file(offer, &value))
		return users;
	if (users && *users) {
		builder_add(&value, ":");
		builder_add(&value, users);
	}
	return value.overflowed ? users : value.text;
}

static __typeof__(scaler_wrap) *load(const struct offer *offer)
{
	char text[PATH_MAX];
	struct builder path = BUILDER_OVER(text);
	__typeof__(dlopen) *open_object = real_from("libc.so.6", "dlopen");
	__typeof__(dlerror) *last_error = real_from("libc.so.6", "dlerror");
	struct dynamic dynamic;

	if (!find_file(offer, &path))
		return NULL;

	/* A handle of glibc's is the object's link_map. */
	const struct link_map *map = open_object(text, RTLD_NOW | RTLD_NODELETE);

	if (!map) {
		warn(offer, last_error(), "");
		return NULL;
	}
	dynamic_read(map, &dynamic);
	return dynamic_address(&dynamic, "scaler_wrap");
}

/* Threads may race, and reach the same result. */
static void *find_wrapper(struct slot *slot)
{
	static __typeof__(scaler_wrap) *wraps[COUNT_OF(offers)];
	static bool tried[COUNT_OF(offers)];
	struct module *caller = &modules[slot->module];
	const char *symbol =
		caller->dynamic.strings + caller->dynamic.symbols[slot->symbol].st_name;
	const struct module *callee = module_at(slot->target);

	if (!callee || !callee->runtime)
		callee = module_defining(caller, symbol);
	if (!callee || !callee->runtime)
		return NULL;

	size_t i = callee->runtime - 1;

	if (!__atomic_load_n(&tried[i], __ATOMIC_ACQUIRE)) {
		wraps[i] = load(&offers[i]);
		__atomic_store_n(&tried[i], true, __ATOMIC_RELEASE);
	}
	return wraps[i] ? wraps[i](symbol) : NULL;
}

void offer_prepare(struct slot *slot, struct call *call)
{
	if (slot->duty == DUTY_GET_VARIABLE) {
		if (offer_of_variable((const char *)call->argument[0]))
			call->target = (uintptr_t)answer;
		return;
	}
	if (slot->duty == DUTY_ADAPT) {
		void *wrapper = find_wrapper(slot);

		if (wrapper)
			__atomic_store_n(&slot->target, (uintptr_t)wrapper, __ATOMIC_RELAXED);
		__atomic_store_n(&slot->duty, wrapper ? DUTY_ADAPTED : DUTY_NONE, __ATOMIC_RELEASE);
	} else if (slot_mode(slot) == SLOT_TIMED) {
		/* It is settled, and may now prove hot like any other: programs poll with these. */
		__atomic_store_n(&slot->duty, DUTY_NONE, __ATOMIC_RELEASE);
	}
	call->target = __atomic_load_n(&slot->target, __ATOMIC_RELAXED);
}
