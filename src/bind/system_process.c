/* Runs a program with no shell, feeding it through a pipe and collecting what it writes.
 *
 * io.popen will not do: LuaJIT loses the exit status, and a reader that quits early kills the
 * interpreter with SIGPIPE.
 */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#endif

#include "bind/system.h"

#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

#define PROCESS_TYPE "lagrange.process"

enum { INPUT, OUTPUT, ERRORS, STREAMS };
enum { MAX_ARGUMENTS = 64, READ_SIZE = 1 << 16, POLL_MILLISECONDS = 50, SIGNAL_STATUS = 128 };

typedef struct {
    char *bytes;
    size_t length, capacity;
} byte_list;

typedef struct {
    pid_t id;
    int ends[STREAMS]; /* our ends of the pipes, -1 once closed */
    byte_list received[STREAMS];
    const char *unsent;
    size_t unsent_length;
    bool out_of_memory;
} process;

static void close_end(int *descriptor)
{
    if (*descriptor >= 0) {
        (void)close(*descriptor);
        *descriptor = -1;
    }
}

static void release(process *child)
{
    for (int stream = 0; stream < STREAMS; stream++) {
        close_end(&child->ends[stream]);
        free(child->received[stream].bytes);
        child->received[stream] = (byte_list){0};
    }
}

static int collect_process(lua_State *L)
{
    release(luaL_checkudata(L, 1, PROCESS_TYPE));
    return 0;
}

/* Returns 0 or an errno value. */
static int start(process *child, char *const arguments[])
{
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause != 0) {
        return cause;
    }
    int far_ends[STREAMS] = {-1, -1, -1};
    for (int stream = 0; stream < STREAMS && cause == 0; stream++) {
        int ends[2];
        if (pipe(ends) != 0) {
            cause = errno;
            break;
        }
        child->ends[stream] = ends[stream == INPUT];
        far_ends[stream] = ends[stream != INPUT];
        (void)fcntl(ends[0], F_SETFD, FD_CLOEXEC);
        (void)fcntl(ends[1], F_SETFD, FD_CLOEXEC);
        (void)fcntl(child->ends[stream], F_SETFL, O_NONBLOCK);
        cause = posix_spawn_file_actions_adddup2(&actions, far_ends[stream], stream);
    }
    if (cause == 0) {
        cause = posix_spawnp(&child->id, arguments[0], &actions, NULL, arguments, environ);
    }
    for (int stream = 0; stream < STREAMS; stream++) {
        close_end(&far_ends[stream]);
    }
    (void)posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static void send_some(process *child)
{
    ssize_t sent = write(child->ends[INPUT], child->unsent, child->unsent_length);
    if (sent > 0) {
        child->unsent += sent;
        child->unsent_length -= (size_t)sent;
    }
    if (child->unsent_length == 0 || (sent < 0 && errno != EAGAIN && errno != EINTR)) {
        close_end(&child->ends[INPUT]);
    }
}

static void receive_some(process *child, int stream)
{
    byte_list *list = &child->received[stream];
    if (list->capacity - list->length < READ_SIZE) {
        size_t capacity = 2 * list->capacity + READ_SIZE;
        char *bytes = realloc(list->bytes, capacity);
        if (!bytes) {
            child->out_of_memory = true;
            close_end(&child->ends[stream]);
            return;
        }
        list->bytes = bytes;
        list->capacity = capacity;
    }
    ssize_t count = read(child->ends[stream], list->bytes + list->length, READ_SIZE);
    if (count > 0) {
        list->length += (size_t)count;
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        close_end(&child->ends[stream]);
    }
}

/* Moves what is ready in each pipe. Returns whether any was. */
static bool exchange(process *child, int milliseconds)
{
    struct pollfd watched[STREAMS];
    for (int stream = 0; stream < STREAMS; stream++) {
        watched[stream] =
            (struct pollfd){child->ends[stream], stream == INPUT ? POLLOUT : POLLIN, 0};
    }
    if (poll(watched, STREAMS, milliseconds) <= 0) {
        return false;
    }
    if (watched[INPUT].revents) {
        send_some(child);
    }
    for (int stream = OUTPUT; stream < STREAMS; stream++) {
        if (watched[stream].revents) {
            receive_some(child, stream);
        }
    }
    return true;
}

/* Serves the program until it exits, and returns its status as a shell would give it.
 * The pipes may outlive it: a plot window that stays open inherits them.
 */
static int finish(process *child)
{
    int status = 0;
    pid_t ended = 0;
    while (ended == 0 || (ended < 0 && errno == EINTR)) {
        bool open = child->ends[INPUT] >= 0 || child->ends[OUTPUT] >= 0 || child->ends[ERRORS] >= 0;
        if (!open || !exchange(child, POLL_MILLISECONDS)) {
            ended = waitpid(child->id, &status, open ? WNOHANG : 0);
        }
    }
    while (exchange(child, 0)) {
    }
    return WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

static process *push_process(lua_State *L)
{
    process *child = lua_newuserdata(L, sizeof *child);
    *child = (process){.ends = {-1, -1, -1}};
    if (luaL_newmetatable(L, PROCESS_TYPE)) {
        lua_pushcfunction(L, collect_process);
        lua_setfield(L, -2, "__gc");
    }
    lua_setmetatable(L, -2);
    return child;
}

/* execute(input, program, arguments...) -> status, output, errors | nil, reason */
static int execute(lua_State *L)
{
    int count = lua_gettop(L) - 1;
    luaL_argcheck(L, count >= 1 && count < MAX_ARGUMENTS, 2, "expected a program");
    char *arguments[MAX_ARGUMENTS] = {(char *)luaL_checkstring(L, 2)};
    for (int i = 1; i < count; i++) {
        arguments[i] = (char *)luaL_checkstring(L, i + 2);
    }
    process *child = push_process(L);
    child->unsent = luaL_checklstring(L, 1, &child->unsent_length);
    int cause = start(child, arguments);
    int status = 0;
    if (cause == 0) {
        struct sigaction ignore = {.sa_handler = SIG_IGN};
        struct sigaction previous;
        (void)sigaction(SIGPIPE, &ignore, &previous);
        status = finish(child);
        (void)sigaction(SIGPIPE, &previous, NULL);
        cause = child->out_of_memory ? ENOMEM : 0;
    }
    if (cause != 0) {
        release(child);
        lua_pushnil(L);
        lua_pushstring(L, strerror(cause));
        return 2;
    }
    lua_pushinteger(L, status);
    for (int stream = OUTPUT; stream < STREAMS; stream++) {
        const byte_list *list = &child->received[stream];
        lua_pushlstring(L, list->bytes ? list->bytes : "", list->length);
    }
    release(child);
    return 3;
}

void lg_bind_open_system_process(lua_State *L)
{
    lua_pushcfunction(L, execute);
    lua_setfield(L, -2, "execute");
}
