/*
 * Has a JVM name its code as it makes it, under --jit. A JVM announces on stderr any option that
 * it finds in the environment, so the shim adds itself to the launcher's arguments as an agent.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/compat/jit_switches.h"
#include "interpose/jvm/jvmti.h"
#include "interpose/patch/tables.h"
#include "interpose/shared/jit.h"
#include "lib/base/util.h"
#include "lib/formats/jit/jitdump.h"

#define NAME_SIZE 1024
#define OWNER_ONLY (S_IRUSR | S_IWUSR)

/* libjli's entry point, which java, javac and the JDK's other commands call from main. */
EXPORTED int JLI_Launch(int argc, char **argv, int tool_argc, char **tool_argv, int class_count,
			char **classes, const char *version, const char *short_version,
			const char *program, const char *launcher, bool is_tool, bool wildcards,
			bool windowed, int ergonomics);
EXPORTED int Agent_OnLoad(struct jvm_interface *vm, char *options, void *reserved);

static long dump = -1;
static long replaying_thread;

/* One write for each record, since events come from several threads. It leaves the code out. */
static void announce(const struct builder *name, const void *address, int size)
{
	struct jitdump_load load = { .vma = (uintptr_t)address,
				     .address = (uintptr_t)address,
				     .size = size };
	struct jitdump_prefix prefix = { .kind = JITDUMP_LOAD };
	struct iovec parts[] = { { &prefix, sizeof(prefix) },
				 { &load, sizeof(load) },
				 { name->text, strlen(name->text) + 1 } };
	struct timespec now = { 0 };

	SYSCALL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	prefix.time = now.tv_sec * NS_PER_S + now.tv_nsec;
	prefix.size = sizeof(prefix) + sizeof(load) + parts[2].iov_len;
	/* A torn record would hide all after it, so a failure ends the dump. */
	if (SYSCALL(SYS_writev, __atomic_load_n(&dump, __ATOMIC_RELAXED), parts,
		    ARRAY_SIZE(parts)) != prefix.size)
		__atomic_store_n(&dump, -1, __ATOMIC_RELAXED);
}

static void on_stub(struct jvm_interface *jvmti, const char *name, const void *address, int size)
{
	char text[NAME_SIZE] = "";
	struct builder label = BUILDER_OVER(text);

	(void)jvmti;
	if (__atomic_load_n(&replaying_thread, __ATOMIC_RELAXED) == SYSCALL(SYS_gettid) &&
	    strcmp(name, "InlineCacheBuffer") != 0)
		return;
	if (strcmp(name, "Interpreter") != 0)
		builder_add(&label, "Stub:");
	builder_add(&label, name);
	announce(&label, address, size);
}

/* The JVM tells of its inline cache stubs only in a replay, whose other entries are coarser. */
static void on_start(struct jvm_interface *jvmti)
{
	__atomic_store_n(&replaying_thread, SYSCALL(SYS_gettid), __ATOMIC_RELAXED);
	JVM_CALL(jvmti, GENERATE_EVENTS, EVENT_DYNAMIC_CODE_GENERATED);
	__atomic_store_n(&replaying_thread, 0, __ATOMIC_RELAXED);
}

/* From Ljava/lang/String; or, for a lambda, LMain$$Lambda$1.0x00007f; */
static void add_class(struct builder *name, const char *signature)
{
	for (const char *at = signature + 1; *at && *at != '.' && *at != ';'; at++)
		builder_add_bytes(name, *at == '/' ? "." : at, 1);
}

static void on_method(struct jvm_interface *jvmti, void *method, int size, const void *address)
{
	char *method_name = NULL, *signature = NULL;
	char text[NAME_SIZE] = "";
	struct builder name = BUILDER_OVER(text);
	void *class;

	if (!JVM_CALL(jvmti, GET_METHOD_NAME, method, &method_name, NULL, NULL) &&
	    !JVM_CALL(jvmti, GET_METHOD_DECLARING_CLASS, method, &class) &&
	    !JVM_CALL(jvmti, GET_CLASS_SIGNATURE, class, &signature, NULL)) {
		add_class(&name, signature);
		builder_add(&name, ".");
		builder_add(&name, method_name);
		announce(&name, address, size);
	}
	JVM_CALL(jvmti, DEALLOCATE, method_name);
	JVM_CALL(jvmti, DEALLOCATE, signature);
}

/* Once the recorder has finished, its folder is gone and this fails. */
static bool create_dump(void)
{
	struct jitdump_header header = { .magic = JITDUMP_MAGIC,
					 .version = JITDUMP_VERSION,
					 .size = sizeof(header) };
	const char *folder = REAL(getenv)(AGENT_FOLDER_VARIABLE);
	char path[PATH_MAX];

	if (!folder)
		return false;
	REAL(snprintf)(path, sizeof(path), AGENT_DUMP_FORMAT, folder, (int)SYSCALL(SYS_getpid));
	dump = SYSCALL(SYS_openat, AT_FDCWD, path,
		       O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, OWNER_ONLY);
	return dump >= 0 && SYSCALL(SYS_fchmod, dump, OWNER_ONLY) == 0 &&
	       SYSCALL(SYS_write, dump, &header, sizeof(header)) == sizeof(header);
}

/* Always succeeds, or the JVM would refuse to start. */
int Agent_OnLoad(struct jvm_interface *vm, char *options, void *reserved)
{
	static void (*const callbacks[])(void) = {
		[EVENT_VM_INIT - EVENT_FIRST] = (void (*)(void))on_start,
		[EVENT_COMPILED_METHOD_LOAD - EVENT_FIRST] = (void (*)(void))on_method,
		[EVENT_DYNAMIC_CODE_GENERATED - EVENT_FIRST] = (void (*)(void))on_stub,
	};
	static const uint32_t wanted[CAPABILITY_WORDS] = {
		CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS
	};
	struct jvm_interface *jvmti;

	(void)options;
	(void)reserved;
	if (dump >= 0 || !create_dump() || JVM_CALL(vm, GET_ENV, &jvmti, JVMTI_VERSION_1_0))
		return 0;
	JVM_CALL(jvmti, ADD_CAPABILITIES, wanted);
	JVM_CALL(jvmti, SET_EVENT_CALLBACKS, callbacks, sizeof(callbacks));
	for (int i = 0; i < (int)ARRAY_SIZE(callbacks); i++)
		if (callbacks[i])
			JVM_CALL(jvmti, SET_EVENT_NOTIFICATION_MODE, JVMTI_ENABLE, EVENT_FIRST + i,
				 NULL);
	return 0;
}

/* NULL if the JVM is to get no agent. */
static char *agent_option(bool is_tool)
{
	static char option[PATH_MAX + sizeof("-J-agentpath:")] SPARSE;
	Dl_info self;

	if (!jit_switches_are_on(environ) || !REAL(dladdr)(&dump, &self))
		return NULL;
	REAL(snprintf)
	(option, sizeof(option), "%s-agentpath:%s", is_tool ? "-J" : "", self.dli_fname);
	/* The JVM would take what follows an = as the agent's options, and fail to load it. */
	return text_matches("*=*", option) ? NULL : option;
}

int JLI_Launch(int argc, char **argv, int tool_argc, char **tool_argv, int class_count,
	       char **classes, const char *version, const char *short_version, const char *program,
	       const char *launcher, bool is_tool, bool wildcards, bool windowed, int ergonomics)
{
	char *option = argc > 1 ? agent_option(is_tool) : NULL;
	/* The launcher may have executed itself again. */
	bool adds = option && strcmp(argv[1], option) != 0;
	char *longer[adds ? argc + 2 : 1];

	if (adds) {
		longer[0] = argv[0];
		longer[1] = option;
		memcpy(longer + 2, argv + 1, (argc - 1) * sizeof(*argv));
		longer[++argc] = NULL;
	}
	return REAL(JLI_Launch)(argc, adds ? longer : argv, tool_argc, tool_argv, class_count,
				classes, version, short_version, program, launcher, is_tool,
				wildcards, windowed, ergonomics);
}
