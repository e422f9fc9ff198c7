/* The code under test reads this program's own code and unwind tables. */
#include "interpose/patch/follow.h"
#include "lib/base/util.h"
#include "tests/unit/support.h"

/* A function that is taken to begin with a function's address in a register. */
#define FUNCTION(name, body)                                                  \
	extern const uint8_t name[]; /* NOLINT(bugprone-macro-parentheses) */ \
	__asm__(".pushsection .text; .cfi_startproc; nop;" #name ":" body     \
		"; .cfi_endproc; .popsection")

#define SWITCH(second_case)                                                          \
	"lea 3f(%rip), %rcx; movslq (%rcx,%rdi,4), %rax; add %rcx, %rax; jmp *%rax;" \
	"1: call *%rbx; pop %rbx; ret; 2:" second_case "; pop %rbx; ret;"            \
	".pushsection .rodata; 3: .long 1b - 3b, 2b - 3b, 0; .popsection"

FUNCTION(called_in_a_loop, "1: call *%rbx; dec %ebp; jnz 1b; pop %rbx; ret");
FUNCTION(tested_for_null, "test %rax, %rax; jz 1f; jmp *%rax; 1: xor %eax, %eax; ret");
FUNCTION(copied_and_called, "mov %rbx, %r12; call *%r12; pop %r12; pop %rbx; ret");
FUNCTION(reused_as_a_flag, "call *%r12; mov $1, %r12b; test %r12b, %r12b; pop %r12; ret");
FUNCTION(beside_vectors,
	 "call *%rbx; movaps %xmm3, %xmm0; vpxor %ymm3, %ymm3, %ymm3; pop %rbx; ret");
FUNCTION(called_in_a_switch, SWITCH("call *%rbx"));
FUNCTION(stored_in_a_switch, "call *%rbx;" SWITCH("mov %rbx, (%rsi)"));
FUNCTION(compared, "call *%rbx; cmp %rbx, %rax; pop %rbx; ret");
FUNCTION(stored_on_one_path, "call *%rbx; jz 1f; mov %rbx, 8(%rsp); 1: pop %rbx; ret");
FUNCTION(passed_on, "call *%rbx; mov %rbx, %rdi; call *%rax; pop %rbx; ret");
FUNCTION(put_in_a_vector, "call *%rbx; movq %rbx, %xmm0; pop %rbx; ret");
FUNCTION(only_returned, "ret");

static const struct {
	const uint8_t *code;
	unsigned reg;
	enum fate fate;
} functions[] = {
	{ called_in_a_loop, RBX, FATE_CALLED },  { tested_for_null, RAX, FATE_CALLED },
	{ copied_and_called, RBX, FATE_CALLED }, { reused_as_a_flag, R12, FATE_CALLED },
	{ beside_vectors, RBX, FATE_CALLED },    { called_in_a_switch, RBX, FATE_CALLED },
	{ stored_in_a_switch, RBX, FATE_BOTH },  { compared, RBX, FATE_BOTH },
	{ stored_on_one_path, RBX, FATE_BOTH },  { passed_on, RBX, FATE_BOTH },
	{ put_in_a_vector, RBX, FATE_BOTH },     { only_returned, RAX, FATE_KEPT },
};

static int describe_program(struct dl_phdr_info *program, size_t size, void *out)
{
	(void)size;
	*(struct module *)out = (struct module){ .dynamic.bias = program->dlpi_addr,
						 .segments = program->dlpi_phdr,
						 .segment_count = program->dlpi_phnum };
	return 1;
}

START_TEST(an_address_is_replaced_only_if_it_is_only_called)
{
	struct module program;

	dl_iterate_phdr(describe_program, &program);
	ck_assert_int_eq(follow_register(&program, functions[_i].code, functions[_i].reg),
			 functions[_i].fate);
}
END_TEST

/* Each instruction follows a byte that holds its length, as the assembler knows it. */
#define ONE(instruction) ".byte 2f - 1f; 1:" instruction "; 2:;"

extern const uint8_t instructions[];
/* clang-format off */
__asm__(".pushsection .rodata; instructions:"
	ONE("movabs $1 << 40, %r9") ONE("movw $1, 8(%rax,%r12,2)") ONE("testb $1, 4096(%rip)")
	ONE("testq $1, (%r13)") ONE("negl (,%rcx,8)") ONE("lock cmpxchg %rcx, %fs:16")
	ONE("imul $1000, %eax, %ebx") ONE("pshufb %xmm9, %xmm1") ONE("palignr $3, (%rsp), %xmm1")
	ONE("vzeroupper") ONE("vpshufd $1, %ymm12, %ymm2") ONE("vpternlogd $1, 64(%rax), %zmm2, %zmm3")
	ONE("shlx %eax, %ebx, %ecx") ONE("endbr64") ONE("fldt 16(%rsp)") ONE("notrack jmp *%rax")
	ONE("rep stosq") ONE("btl $3, %eax") ".byte 0; .popsection");
/* clang-format on */

START_TEST(lengths_are_the_assemblers)
{
	int count = 0;

	for (const uint8_t *at = instructions; *at; at += 1 + *at, count++) {
		struct instruction instruction;

		ck_assert_msg(arch_decode(at + 1, &instruction), "number %d is unknown", count);
		ck_assert_uint_eq(instruction.length, *at);
	}
	ck_assert_int_eq(count, 18);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("shim_follow_x86");
	TCase *tests = tcase_create("shim_follow_x86");

	tcase_add_loop_test(tests, an_address_is_replaced_only_if_it_is_only_called, 0,
			    ARRAY_SIZE(functions));
	tcase_add_test(tests, lengths_are_the_assemblers);
	suite_add_tcase(suite, tests);
	return suite;
}
