/* The symbols that a runtime's file defines, by which it is recognised. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

typedef void defined_taker(const char *name, const GElf_Sym *symbol, void *context);

/* `table` is SHT_DYNSYM or SHT_SYMTAB. A file that is not 64-bit has none. */
void defined_each(Elf *elf, uint32_t table, defined_taker *take, void *context);

/* False only if the file exports no such name. It asks the loader's hash table, and so is quick. */
bool defined_may_export(Elf *elf, const char *name);
