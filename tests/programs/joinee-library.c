/* What joinee.c calls. */
int step(int n)
{
	return n + 1;
}

int call_back(int (*function)(void))
{
	int n = function();

	__asm__ volatile(""); /* no tail call */
	return n;
}
