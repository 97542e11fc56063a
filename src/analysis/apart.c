/* A thread could not be stopped, and would work on for a minute after the call had returned. */
#include "analysis/apart.h"

#include "initial/initial.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif
#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0 /* macOS has none */
#endif

enum { POLL_MILLISECONDS = 20 };

static void send_results(int socket, int count, const lg_region *results)
{
    for (int k = 0; k < count; k++) {
        for (size_t done = 0; done < results[k].bytes;) {
            ssize_t sent = write(socket, (char *)results[k].at + done, results[k].bytes - done);
            if (sent < 0) {
                return;
            }
            done += (size_t)sent;
        }
    }
}

static int receive(lg_model *model, int socket, lg_region result)
{
    for (size_t done = 0; done < result.bytes;) {
        LG_TRY(lg_analysis_poll(model, 0.5));
        if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, POLL_MILLISECONDS) <= 0) {
            continue;
        }
        ssize_t got = read(socket, (char *)result.at + done, result.bytes - done);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return LG_FAIL(
                &model->error, LG_FAILED,
                "the process that finds the eigenvalues was killed, perhaps for want of memory");
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return LG_OK;
}

int lg_run_apart(lg_model *model, bool is_long, void (*work)(void *context), void *context,
                 int count, const lg_region *results)
{
    if (!is_long || !model->observer.poll) {
        work(context);
        return LG_OK;
    }
    int ends[2] = {-1, -1};
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child == 0) { /* it takes no signal of the host's, and does not outlive the host */
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
#ifdef __linux__
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
        close(ends[0]);
        work(context);
        send_results(ends[1], count, results);
        _exit(0);
    }
    int status = LG_OK;
    if (ends[1] >= 0) {
        close(ends[1]);
    }
    if (child < 0) { /* the system has no room for a process, so the answer cannot be interrupted */
        work(context);
    }
    for (int k = 0; k < count && child > 0 && status == LG_OK; k++) {
        status = receive(model, ends[0], results[k]);
    }
    if (child > 0 && status == LG_INTERRUPTED) {
        kill(child, SIGKILL);
    }
    if (ends[0] >= 0) {
        close(ends[0]);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    return status;
}
