static volatile int sink;

static inline __attribute__((always_inline)) void inner(int n)
{
	sink = n; /* in inner */
}

static inline __attribute__((always_inline)) void middle(int n)
{
	inner(n * 3); /* calls inner */
}

static __attribute__((noinline)) void outer(int n)
{
	middle(n + 1); /* calls middle */
}

int main(int argc, char **argv)
{
	(void)argv;
	outer(argc);
	return 0;
}
