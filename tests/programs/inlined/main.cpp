#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace shop
{
namespace
{
volatile int sink;

struct Till {
	__attribute__((always_inline)) void inner(int n)
	{
		sink = n; /* in inner */
	}
};
} // namespace

__attribute__((noinline)) void outer(int n)
{
	auto middle = [](int m) __attribute__((always_inline))
	{
		Till().inner(m * 3); /* calls inner */
	};
	middle(n + 1); /* calls middle */
}
} // namespace shop

int main(int argc, char **argv)
{
	std::vector<std::string> words(argv, argv + argc);
	std::map<std::string, int> counts;

	std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() < b.size(); });
	for (auto &word : words)
		shop::outer(++counts[word]);
}
