/* Files that are written whole or not at all, folders, and text encodings. */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#endif

#include "bind/bind.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100 };

/* Writes the bytes and closes the descriptor. Returns 0 or an errno value. */
static int write_and_close(int descriptor, const char *bytes, size_t length)
{
    int cause = 0;
    while (length > 0 && cause == 0) {
        ssize_t written = write(descriptor, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno != EINTR) {
            cause = errno;
        }
    }
    if (close(descriptor) != 0 && cause == 0) {
        cause = errno;
    }
    return cause;
}

/* Creates a file in the folder of target and names it in draft. Returns its descriptor, or -1. */
static int open_draft(const char *target, char draft[PATH_MAX])
{
    const char *slash = strrchr(target, '/');
    int folder_length = slash ? (int)(slash - target) + 1 : 0;
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        if (snprintf(draft, PATH_MAX, "%.*s.lagrange-%ld-%d", folder_length, target, (long)getpid(),
                     attempt) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) {
            return descriptor;
        }
    }
    return -1;
}

/* Replaces the file that path leads to, keeping its permissions. Returns 0 or an errno value. */
static int replace_file(const char *path, const char *bytes, size_t length)
{
    struct stat old;
    int exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* a device or a pipe must not be renamed over */
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return descriptor < 0 ? errno : write_and_close(descriptor, bytes, length);
    }
    char resolved[PATH_MAX];
    if (exists && (access(path, W_OK) != 0 || !realpath(path, resolved))) {
        return errno;
    }
    const char *target = exists ? resolved : path;
    char draft[PATH_MAX];
    int descriptor = open_draft(target, draft);
    if (descriptor < 0) {
        return errno;
    }
    if (exists) {
        (void)fchmod(descriptor, old.st_mode & 0777);
    }
    int cause = write_and_close(descriptor, bytes, length);
    if (cause == 0 && rename(draft, target) != 0) {
        cause = errno;
    }
    if (cause != 0) {
        (void)unlink(draft);
    }
    return cause;
}

static int push_failure(lua_State *L, int cause)
{
    lua_pushnil(L);
    lua_pushstring(L, strerror(cause));
    return 2;
}

/* write_file(path, bytes) -> true | nil, reason */
static int write_file(lua_State *L)
{
    size_t path_length = 0;
    size_t length = 0;
    const char *path = luaL_checklstring(L, 1, &path_length);
    const char *bytes = luaL_checklstring(L, 2, &length);
    int cause = strlen(path) == path_length ? replace_file(path, bytes, length) : EINVAL;
    if (cause != 0) {
        return push_failure(L, cause);
    }
    lua_pushboolean(L, 1);
    return 1;
}

/* make_scratch_folder() -> absolute path | nil, reason */
static int make_scratch_folder(lua_State *L)
{
    const char *root = getenv("TMPDIR");
    bool usable = root && root[0] == '/' && access(root, W_OK | X_OK) == 0;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/lagrange-XXXXXX", usable ? root : "/tmp") >= PATH_MAX) {
        return push_failure(L, ENAMETOOLONG);
    }
    if (!mkdtemp(path)) {
        return push_failure(L, errno);
    }
    lua_pushstring(L, path);
    return 1;
}

/* Runs under lua_pcall, so that the folder is closed whatever happens. */
static int push_names(lua_State *L)
{
    DIR *folder = lua_touserdata(L, 1);
    lua_newtable(L);
    int count = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        lua_pushstring(L, entry->d_name);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* list_folder(path) -> names, in no order | nil, reason */
static int list_folder(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    lua_pushcfunction(L, push_names);
    DIR *folder = opendir(path);
    if (!folder) {
        return push_failure(L, errno);
    }
    lua_pushlightuserdata(L, folder);
    int status = lua_pcall(L, 1, 1, 0);
    (void)closedir(folder);
    return status == 0 ? 1 : lua_error(L);
}

/* to_utf8(bytes, encoding[, bytes in its code unit]) -> text, with U+FFFD for each invalid unit */
static int to_utf8(lua_State *L)
{
    static const char replacement[3] = "\xEF\xBF\xBD";
    size_t left = 0, unit = luaL_optinteger(L, 3, 1) == 2 ? 2 : 1;
    char *bytes = (char *)luaL_checklstring(L, 1, &left);
    size_t room = 3 * left; /* a byte of any encoding gives at most three */
    char *text = lua_newuserdata(L, room), *end = text;
    iconv_t converter = iconv_open("UTF-8", luaL_checkstring(L, 2));
    if ((intptr_t)converter == -1) {
        bind_error(L, "this system cannot read text in %s", lua_tostring(L, 2));
    }
    while (iconv(converter, &bytes, &left, &end, &room) == (size_t)-1 && left >= unit) {
        end = (char *)memcpy(end, replacement, sizeof replacement) + sizeof replacement;
        room -= sizeof replacement, bytes += unit, left -= unit;
    }
    (void)iconv_close(converter);
    lua_pushlstring(L, text, (size_t)(end - text));
    return 1;
}

void bind_open_system(lua_State *L)
{
    static const bind_function functions[] = {{"write_file", write_file, 0},
                                              {"make_scratch_folder", make_scratch_folder, 0},
                                              {"list_folder", list_folder, 0},
                                              {"to_utf8", to_utf8, 0},
                                              {0}};
    bind_export(L, BIND_INTERNAL, functions);
}
