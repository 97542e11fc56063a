/* The cache and the compiler under faults. Everything happens in a new temporary folder. */
#include "base/text.h"
#include "kernel_support.h"
#include "native/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static lg_file_name root, base, cache;
static lg_program *program;

/* out = factor sin(x), for the same source whatever the factor. */
static lg_program *make_program(double factor)
{
    lg_graph graph;
    CHECK(lg_graph_init(&graph) == LG_OK);
    lg_expr sine = lg_unary(&graph, LG_OP_SIN, lg_graph_variable(&graph, LG_POSITION, "x", 0));
    lg_statement output = {lg_scale(&graph, factor, sine), lg_place_in(0, 1), LG_STORE_ASSIGN};
    lg_program *made = lg_program_new();
    CHECK(made);
    lg_program_add(made, &graph, 1, &output, locate_by_owner, NULL);
    lg_program_finish(made, &graph);
    check_graph(&graph);
    lg_graph_release(&graph);
    return made;
}

/* Whether native code loads, which must then be right. */
static bool loads_for(const lg_program *p, double factor, bool may_compile)
{
    lg_native *native;
    lg_error error;
    CHECK(lg_native_load(1, &(lg_native_request){p, .lanes = 0}, may_compile, NULL, &native,
                         &error) == LG_OK);
    if (!native) {
        return false;
    }
    double numbers[2] = {acos(0), 0}, scratch[8];
    CHECK(lg_native_kernel(native, 0) != lg_program_run);
    lg_native_kernel(native, 0)(p, (double *[]){numbers}, scratch);
    CHECK(numbers[1] == factor);
    lg_native_free(native);
    return true;
}

static bool loads(bool may_compile)
{
    return loads_for(program, 2.5, may_compile);
}

static void fails(int status, const char *words, const lg_observer *observer)
{
    lg_native *native;
    lg_error error;
    CHECK(lg_native_load(1, &(lg_native_request){program, .lanes = 0}, true, observer, &native,
                         &error) == status);
    CHECK(!native && strstr(error.message, words));
}

static lg_file_name inside(const lg_file_name *folder, const char *name)
{
    lg_file_name path;
    CHECK(lg_file_name_join(&path, folder->text, name));
    return path;
}

/* The number of things in a folder; `last` is one of them. */
static int list(const lg_file_name *folder, lg_file_name *last)
{
    DIR *listing = opendir(folder->text);
    CHECK(listing);
    int count = 0;
    for (const struct dirent *item; (item = readdir(listing));) {
        if (item->d_name[0] != '.') {
            *last = inside(folder, item->d_name);
            count++;
        }
    }
    closedir(listing);
    return count;
}

static void write_at(const lg_file_name *path, off_t offset, const char *text)
{
    int file = open(path->text, O_WRONLY | O_CREAT, S_IRWXU);
    CHECK(file >= 0 && pwrite(file, text, strlen(text), offset) == (ssize_t)strlen(text));
    close(file);
}

static void test_reuse(void)
{
    CHECK(!loads(false) && loads(true) && loads(false));
    lg_program *other = make_program(3.5);
    CHECK(loads_for(other, 3.5, false));
    lg_program_free(other);
    struct stat info;
    CHECK(stat(cache.text, &info) == 0 && (info.st_mode & (S_IRWXG | S_IRWXO)) == 0);
}

static void test_damage(void)
{
    lg_file_name entry;
    CHECK(list(&cache, &entry) == 1);
    CHECK(truncate(entry.text, 1000) == 0);
    CHECK(!loads(false) && loads(true) && loads(false));
    write_at(&entry, 700, "damage");
    CHECK(!loads(false) && loads(true) && loads(false));
}

static void test_open_folder_is_refused(void)
{
    lg_file_name entry;
    CHECK(chmod(cache.text, 0777) == 0);
    CHECK(!loads(false) && loads(true));
    CHECK(chmod(cache.text, 0700) == 0 && chmod(base.text, 0777) == 0);
    CHECK(!loads(false));
    CHECK(chmod(base.text, 0700) == 0 && loads(false));
    CHECK(list(&cache, &entry) == 1 && chmod(entry.text, 0777) == 0);
    CHECK(!loads(false));
}

static void *compile(void *unused)
{
    CHECK(loads(true));
    return unused;
}

static void test_concurrent_writers(void)
{
    pthread_t threads[3];
    lg_file_name entry;
    CHECK(list(&cache, &entry) == 1 && unlink(entry.text) == 0);
    for (int k = 0; k < 3; k++) {
        CHECK(pthread_create(&threads[k], NULL, compile, NULL) == 0);
    }
    for (int k = 0; k < 3; k++) {
        pthread_join(threads[k], NULL);
    }
    CHECK(list(&cache, &entry) == 1 && loads(false));
}

/* A second machine that has compiled the same kernel leaves the first one's file in place. */
static void test_sound_entry_stays(void)
{
    lg_file_name entry, library = inside(&root, "library");
    lg_digest key = {1, 2};
    struct stat first, second;
    CHECK(lg_kernel_cache_entry(&entry, cache.text, key));
    write_at(&library, 0, "first");
    lg_kernel_cache_store(cache.text, library.text, key);
    CHECK(stat(entry.text, &first) == 0 && unlink(library.text) == 0);
    write_at(&library, 0, "the second");
    lg_kernel_cache_store(cache.text, library.text, key);
    CHECK(stat(entry.text, &second) == 0 && lg_kernel_cache_check(entry.text, key));
    CHECK(first.st_ino == second.st_ino && first.st_size == second.st_size);
    CHECK(unlink(entry.text) == 0);
}

static void make_old(const lg_file_name *path)
{
    const struct timespec times[2] = {{.tv_sec = 1000}, {.tv_sec = 1000}};
    CHECK(utimensat(AT_FDCWD, path->text, times, 0) == 0);
}

static void test_eviction(void)
{
    lg_file_name entry, large = inside(&cache, "0123456789abcdef0123456789abcdef.so");
    lg_file_name notes = inside(&cache, "notes"), abandoned;
    CHECK(list(&cache, &entry) == 1 && unlink(entry.text) == 0);
    CHECK(lg_workshop_open(&abandoned, cache.text));
    write_at(&large, 64 << 20, "end");
    write_at(&notes, 0, "not ours");
    make_old(&large);
    make_old(&notes);
    make_old(&abandoned);
    CHECK(loads(true) && loads(false));
    CHECK(list(&cache, &entry) == 2 && unlink(notes.text) == 0);
}

static void test_missing_home(void)
{
    lg_file_name home = inside(&root, "no home"), last;
    int before = list(&root, &last);
    CHECK(setenv("XDG_CACHE_HOME", "relative", 1) == 0 && setenv("HOME", home.text, 1) == 0);
    CHECK(loads(true) && !loads(false));
    CHECK(list(&root, &last) == before);
    CHECK(setenv("XDG_CACHE_HOME", base.text, 1) == 0);
}

/* Root gets a home that is another user's, and anyone else one that is read-only. */
static void test_forbidden_home(void)
{
    lg_file_name home = inside(&root, "forbidden home");
    CHECK(mkdir(home.text, S_IRUSR | S_IXUSR) == 0);
    if (geteuid() != 0 || chown(home.text, 1, 1) == 0) {
        CHECK(unsetenv("XDG_CACHE_HOME") == 0 && setenv("HOME", home.text, 1) == 0);
        CHECK(loads(true) && !loads(false));
        CHECK(setenv("XDG_CACHE_HOME", base.text, 1) == 0);
    }
    CHECK(rmdir(home.text) == 0);
}

static void use_compiler(const char *script)
{
    lg_file_name path = inside(&root, "my cc");
    unlink(path.text);
    write_at(&path, 0, script);
    CHECK(setenv("LAGRANGE_CC", path.text, 1) == 0);
}

/* Interrupts once the compiler has written its process number. */
static int interrupt(void *context, double fraction)
{
    char digits[32] = "";
    int file = open(inside(&root, "pid").text, O_RDONLY);
    if (file >= 0) {
        CHECK(read(file, digits, sizeof digits - 1) >= 0);
        close(file);
    }
    CHECK(fraction >= 0 && fraction < 1);
    *(long *)context = strtol(digits, NULL, 10);
    return *(long *)context != 0;
}

/* The first `cc` on PATH fails in each way, and the gcc or clang behind it does the work. */
static void test_next_compiler(void)
{
    static const char *const scripts[] = {"#!/bin/sh\nexit 1\n", "#!/no/such/shell\nexit 1\n",
                                          "#!/bin/sh\necho rubbish > \"$3\"\n"};
    lg_file_name broken = inside(&root, "cc"), entry;
    lg_text path = {0};
    lg_text_format(&path, "%s:%s", root.text, getenv("PATH"));
    CHECK(unsetenv("LAGRANGE_CC") == 0 && setenv("PATH", lg_text_string(&path), 1) == 0);
    for (size_t k = 0; k < sizeof scripts / sizeof *scripts; k++) {
        CHECK(list(&cache, &entry) == 1 && unlink(entry.text) == 0);
        write_at(&broken, 0, scripts[k]);
        CHECK(loads(true) && loads(false) && unlink(broken.text) == 0);
    }
    lg_text_free(&path);
}

static void test_bad_compilers(void)
{
    CHECK(setenv("LAGRANGE_CC", "/no/such/cc", 1) == 0);
    fails(LG_FAILED, "/no/such/cc", NULL);
    use_compiler("#!/bin/sh\necho out of cheese >&2\nexit 3\n");
    fails(LG_FAILED, "status 3: out of cheese", NULL);
    use_compiler("#!/bin/sh\n");
    fails(LG_FAILED, "wrote no library", NULL);
    use_compiler("#!/bin/sh\necho rubbish > \"$3\"\n");
    fails(LG_FAILED, "cannot load", NULL);

    long child = 0;
    use_compiler("#!/bin/sh\necho $$ > \"$TMPDIR/pid\"\nexec sleep 1000\n");
    fails(LG_INTERRUPTED, "interrupted", &(lg_observer){.context = &child, .poll = interrupt});
    CHECK(child > 0 && kill((pid_t)child, 0) != 0);

    lg_file_name entry;
    CHECK(list(&cache, &entry) == 1 && unlink(entry.text) == 0);
    CHECK(unsetenv("LAGRANGE_CC") == 0 && setenv("PATH", cache.text, 1) == 0);
    fails(LG_FAILED, "no C compiler", NULL);
    lg_file_name gcc = inside(&root, "gcc");
    write_at(&gcc, 0, "#!/bin/sh\nexit 4\n");
    CHECK(setenv("PATH", root.text, 1) == 0);
    fails(LG_FAILED, "'gcc' failed with status 4", NULL);
}

int main(void)
{
    const char *temporary = getenv("TMPDIR");
    CHECK(lg_workshop_open(&root, temporary && temporary[0] == '/' ? temporary : "/tmp"));
    base = inside(&root, "it's a \"cache\" $HOME");
    cache = inside(&base, "lagrange");
    CHECK(setenv("XDG_CACHE_HOME", base.text, 1) == 0 && setenv("TMPDIR", root.text, 1) == 0);
    program = make_program(2.5);
    test_reuse();
    test_damage();
    test_open_folder_is_refused();
    test_concurrent_writers();
    test_sound_entry_stays();
    test_eviction();
    test_missing_home();
    test_forbidden_home();
    test_next_compiler();
    test_bad_compilers();
    lg_program_free(program);
    CHECK(rmdir(cache.text) == 0 && rmdir(base.text) == 0);
    lg_workshop_close(root.text);
    return 0;
}
