/* Names of functions, as short as a person would say them. */
#pragma once

/*
 * Takes a name as linked, demangled or qualified, and returns one for the caller to free.
 *
 * A C++ or Rust name loses its template arguments, parameters, ABI tags, hashes, inline and
 * anonymous namespaces, and any suffix such as ".isra.0": std::string::append, main::{lambda},
 * alloc::vec::Vec::drop. So several functions may share a result. A Fortran module's procedure is
 * module::name. Any other name, and one that cannot be parsed, is only demangled.
 */
char *shorten_name(const char *name);

/* Only that suffix, in place. */
void cut_clone_suffix(char *name);
