#include "common/daemon/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/daemon/loop.h"

/* A pidfd can never come to mean another process, and works for one that is not our child. */
struct child {
    pid_t pid;
    int pidfd;
    struct watch *watch;
    child_callback *callback;
    void *context;
};

static void reap(void *context, int ready)
{
    (void)ready;
    struct child *child = context;
    int status = STATUS_UNKNOWN;
    waitpid(child->pid, &status, WNOHANG);
    watch_close(&child->watch);
    close(child->pidfd);
    child->callback(child->context, status);
    free(child);
}

struct child *child_adopt(pid_t pid, child_callback *callback, void *context)
{
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0) {
        return NULL;
    }
    struct child *child = memory_zeroed(sizeof *child);
    *child = (struct child){.pid = pid, .pidfd = pidfd, .callback = callback, .context = context};
    child->watch = watch_open(pidfd, WATCH_READ, reap, child);
    return child;
}

struct child *child_start(const char *const *arguments, int input_fd, child_callback *callback, void *context,
                          struct error *error)
{
    struct path program = path_of_sibling(arguments[0]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input_fd >= 0) {
        posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    } else {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    pid_t pid;
    errno = posix_spawn(&pid, program.text, &actions, NULL, (char *const *)arguments, environ);
    struct child *child = errno == 0 ? child_adopt(pid, callback, context) : NULL;
    if (child == NULL) {
        error_format(error, "cannot start %s: %m", program.text);
    }
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

pid_t child_pid(const struct child *child)
{
    return child->pid;
}

void child_signal(const struct child *child, int signal_number)
{
    pidfd_send_signal(child->pidfd, signal_number, NULL, 0);
}
