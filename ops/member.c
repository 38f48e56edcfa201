#include "ops/member.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "common/base/memory.h"
#include "common/config/layout.h"
#include "common/daemon/child.h"

/* A process that was killed will work when it is started again. One that gave up may well do so again. */
static const int64_t first_pause_ns = 10 * NS_PER_MS;
static const int64_t longest_pause_after_kill_ns = 200 * NS_PER_MS;
static const int64_t longest_pause_after_failure_ns = 5 * NS_PER_S;
static const int64_t healthy_life_ns = 10 * NS_PER_S;

static const int64_t stop_patience_ns = 10 * NS_PER_S;
static const int64_t store_stop_patience_ns = 60 * NS_PER_S;

static struct monitor_region shown;

static const struct site *site_of(const struct member *member)
{
    return &member->supervisor->site;
}

/* Leaves in `shown` what process `pid` shows. */
static bool read_monitor(const struct member *member, pid_t pid)
{
    bool is_alive;
    return monitor_read(site_of(member), process_id(&member->process).text, &shown, &is_alive) &&
           shown.pid == pid;
}

static void schedule_restart(struct member *member)
{
    int64_t now_ns = clock_monotonic_ns();
    int64_t longest_ns = member->has_failed ? longest_pause_after_failure_ns : longest_pause_after_kill_ns;
    member->pause_ns = now_ns - member->start_ns > healthy_life_ns ? 0 : member->pause_ns;
    member->pause_ns = member->pause_ns < longest_ns ? member->pause_ns : longest_ns;
    member->start_ns = now_ns + member->pause_ns;
    member->pause_ns = member->pause_ns > 0 ? 2 * member->pause_ns : first_pause_ns;
    struct process_id id = process_id(&member->process);
    alarm_raise(&member->supervisor->monitor, "process_down", id.text, "%s", member->failure.text);
}

/* One that had been working has not failed to take up its settings, whatever ended it. */
static void explain_exit(struct member *member, pid_t pid, int status, bool was_ready)
{
    bool is_fault = false;
    if (read_monitor(member, pid) && shown.state == PROCESS_FAILED) {
        member->failure = shown.failure;
        is_fault = true;
    } else if (status == STATUS_UNKNOWN) {
        error_format(&member->failure, "it has ended");
    } else if (WIFSIGNALED(status)) {
        error_format(&member->failure, "it was ended by SIG%s", sigabbrev_np(WTERMSIG(status)));
        is_fault = WTERMSIG(status) != SIGKILL && WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGHUP;
    } else {
        error_format(&member->failure, "it exited with status %d", WEXITSTATUS(status));
        is_fault = WEXITSTATUS(status) != EXIT_OK;
    }
    member->has_failed = is_fault && !was_ready && member->told_digest == member->digest;
}

static void on_child_exit(void *context, int status)
{
    struct member *member = context;
    pid_t pid = child_pid(member->child);
    bool was_ready = member->is_ready;
    member->child = NULL;
    member->is_ready = false;
    member->has_shown = false;
    if (member_is_stopping(member)) {
        member->kill_ns = 0;
        member->stop_status = status;
        member->start_ns = 0;
    } else if (process_holder(site_of(member), &member->process) == 0) {
        /* Else it lost a race with one that the last supervisor started, which is adopted next. */
        explain_exit(member, pid, status, was_ready);
        member->restarts++;
        schedule_restart(member);
    }
    member->on_exit();
}

static void adopt(struct member *member)
{
    pid_t pid = process_holder(site_of(member), &member->process);
    member->child = pid != 0 ? child_adopt(pid, on_child_exit, member) : NULL;
    if (member->child != NULL) {
        log_line("adopting %s, process %d", process_id(&member->process).text, pid);
        member->start_ns = clock_monotonic_ns();
        member->told_digest = ~member->digest;
        member->restarts = read_monitor(member, pid) ? shown.restarts : member->restarts;
    }
}

void member_start(struct member *member)
{
    if (member->child != NULL || clock_monotonic_ns() < member->start_ns) {
        return;
    }
    adopt(member);
    if (member->child != NULL) {
        return;
    }
    struct path program = path_format("dfh-%s", role_name(member->process.role));
    struct path config = layout_running_config(site_of(member));
    char restarts[24];
    snprintf(restarts, sizeof restarts, "%" PRIu64, member->restarts);
    const char *name = member->process.name[0] != '\0' ? member->process.name : NULL;
    const char *const arguments[] = {program.text, "-c", config.text, "--restarts", restarts, name, NULL};
    member->start_ns = clock_monotonic_ns();
    member->told_digest = member->digest;
    member->child = child_start(arguments, -1, on_child_exit, member, &member->failure);
    if (member->child == NULL) {
        member->has_failed = true;
        schedule_restart(member);
    }
}

void member_stop(struct member *member)
{
    int64_t now_ns = clock_monotonic_ns();
    if (member->child == NULL) {
        return;
    }
    if (!member_is_stopping(member)) {
        member->kill_ns =
            now_ns + (member->process.role == ROLE_FSS ? store_stop_patience_ns : stop_patience_ns);
        member->is_ready = false;
        child_signal(member->child, SIGCONT);
        child_signal(member->child, SIGTERM);
    } else if (now_ns >= member->kill_ns) {
        log_line("%s does not stop; killing it", process_id(&member->process).text);
        member->kill_ns = INT64_MAX;
        child_signal(member->child, SIGKILL);
    }
}

void member_observe(struct member *member)
{
    if (member_is_stopping(member)) {
        member_stop(member);
        return;
    }
    if (member->child == NULL || member->is_ready || !read_monitor(member, child_pid(member->child))) {
        return;
    }
    /* sm and fss take up changes as they run. One that shows itself handles the signal. */
    bool reloads = member->process.role == ROLE_SM || member->process.role == ROLE_FSS;
    if (reloads && member->told_digest != member->digest) {
        member->told_digest = member->digest;
        child_signal(member->child, SIGHUP);
    }
    if (shown.state == PROCESS_STARTING) {
        return;
    }
    if (shown.digest != member->digest) {
        if (!reloads) {
            log_line("restarting %s with its new settings", process_id(&member->process).text);
            member_stop(member);
        }
        return;
    }
    member->has_shown = true;
    member->is_ready = shown.state == PROCESS_READY;
    member->has_failed = !member->is_ready;
    member->failure = shown.failure;
    if (member->is_ready) {
        alarm_clear(&member->supervisor->monitor, "process_down", process_id(&member->process).text);
    }
}

void member_retry(struct member *member)
{
    member->start_ns = member->child == NULL ? 0 : member->start_ns;
    member->has_failed = false;
}

void member_want(struct member *member, uint64_t digest)
{
    if (!member->is_wanted || member->digest != digest) {
        member->is_wanted = true;
        member->digest = digest;
        member->is_changed = true;
        member->is_ready = false;
        member->has_shown = false;
        member->pause_ns = 0;
    }
    member_retry(member);
}

struct member *member_open(struct daemon *supervisor, const struct process *process, void (*on_exit)(void))
{
    struct member *member = memory_zeroed(sizeof *member);
    *member = (struct member){.supervisor = supervisor, .on_exit = on_exit, .process = *process};
    adopt(member);
    return member;
}
