/* The user's folder of compiled libraries. Each is named by a digest of what it was made from. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LG_PATH_SIZE = 4096 };

typedef struct lg_path {
    char text[LG_PATH_SIZE];
} lg_path;

/* It tells texts apart and reveals damage. The folder's permissions keep out forgery. */
typedef struct lg_digest {
    uint64_t words[2];
} lg_digest;

lg_digest lg_digest_of(const void *bytes, size_t size);

/* False, with an empty path, if it is too long. */
bool lg_path_join(lg_path *path, const char *folder, const char *name);

/* False if there is no folder that only this user can write to. */
bool lg_kernel_cache_folder(lg_path *folder, bool create);
/* The path for a key in any folder. */
bool lg_kernel_cache_entry(lg_path *entry, const char *folder, lg_digest key);
/* Whether the entry is whole, and was stored under this key. If so, it counts as used. */
bool lg_kernel_cache_check(const char *entry, lg_digest key);
/* Moves a library into the cache at one stroke, and evicts the entries least recently used. */
void lg_kernel_cache_store(const char *folder, const char *library, lg_digest key);

/* A new private folder inside `parent`, for one compilation. */
bool lg_workshop_open(lg_path *workshop, const char *parent);
/* Removes it, with its files. */
void lg_workshop_close(const char *workshop);
