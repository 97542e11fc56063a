/* Telling apart the builds of a plugin. */
#pragma once

#include <stdint.h>

/* A digest of the code and constants of the loaded library or program that holds an address. It is
 * 0 for the one that holds lagrange itself, and where the system cannot tell. */
uint64_t lg_digest_library(uintptr_t address);
