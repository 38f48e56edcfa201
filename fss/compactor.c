#include "fss/compactor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/daemon/child.h"
#include "fss/age_clock.h"
#include "fss/compact.h"
#include "fss/counters.h"
#include "fss/disk.h"

/* About a million messages a second. */
enum { BUSY_BYTES_PER_TICK = 8 * 1024 * 1024 };

/* Customers that were lapped read a segment straight after it has closed. */
static const int64_t settling_ns = 2 * NS_PER_S;
static const int64_t pause_after_failure_ns = 30 * NS_PER_S;

static void start_next(struct compactor *compactor);

static struct path path_in_hand(const struct compactor *compactor)
{
    return segment_path(compactor->follower->store.folder.text, compactor->segment);
}

static struct path draft_in_hand(const struct compactor *compactor)
{
    return store_draft_path(&compactor->follower->store);
}

static void pause_for(struct compactor *compactor, int64_t pause_ns)
{
    compactor->resume_ns = MAX(compactor->resume_ns, age_clock_ns() + pause_ns);
}

static void abandon(struct compactor *compactor)
{
    unlink(draft_in_hand(compactor).text);
    compactor->follower = NULL;
}

static void fail(struct compactor *compactor)
{
    alarm_raise(&compactor->daemon->monitor, "compaction_failing", compactor->follower->store.channel, "%s",
                compactor->problem.text);
    compactor->follower->compact_after_ns = age_clock_ns() + pause_after_failure_ns;
    abandon(compactor);
}

/* Off the loop, since freeing a large file takes a while. Either form may be what a power cut leaves. */
static void install(void *context)
{
    struct compactor *compactor = context;
    struct path draft = draft_in_hand(compactor);
    struct path path = path_in_hand(compactor);
    struct stat status;
    compactor->is_installed = stat(draft.text, &status) == 0 && rename(draft.text, path.text) == 0;
    if (compactor->is_installed) {
        compactor->compacted_size = (uint64_t)status.st_size;
    } else {
        error_format(&compactor->problem, "cannot replace %s: %m", path.text);
    }
}

static void finish_install(void *context)
{
    struct compactor *compactor = context;
    struct follower *follower = compactor->follower;
    struct shelved *segment = shelf_find(&follower->shelf, compactor->segment);
    if (!compactor->is_installed) {
        fail(compactor);
        return;
    }
    if (segment != NULL) {
        segment->form = FORM_COMPACTED;
        shelf_resize(&follower->shelf, segment, compactor->compacted_size);
    } else {
        follower->retention.needs_sweep = true; /* it expired meanwhile, and may have been put back */
    }
    counter_add(&compactor->daemon->monitor, COUNTER_segments_compacted, 1);
    alarm_clear(&compactor->daemon->monitor, "compaction_failing", follower->store.channel);
    compactor->follower = NULL;
    start_next(compactor);
}

static bool has_room_for(const struct follower *follower, const struct shelved *segment)
{
    return disk_room(disk_measure(follower->store.folder.text)) >= segment->size;
}

static void on_child_exit(void *context, int status)
{
    struct compactor *compactor = context;
    const struct follower *follower = compactor->follower;
    struct shelved *segment = shelf_find(&follower->shelf, compactor->segment);
    bool was_killed = WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
    int outcome = WIFEXITED(status) ? WEXITSTATUS(status) : COMPACT_FAILED;
    compactor->child = NULL;
    if (segment == NULL || was_killed || follower->is_stopping ||
        (outcome == COMPACT_FAILED && !has_room_for(follower, segment))) {
        abandon(compactor);
    } else if (outcome == COMPACT_DONE) {
        loop_offload(install, finish_install, compactor);
    } else if (outcome == COMPACT_FOUND_DAMAGE) {
        segment->form = FORM_DAMAGED;
        alarm_raise(&compactor->daemon->monitor, "store_damaged", follower->store.channel,
                    "%s is damaged, and is left as it is", path_in_hand(compactor).text);
        abandon(compactor);
    } else {
        error_format(&compactor->problem, "%s could not be compacted; the log says why",
                     path_in_hand(compactor).text);
        fail(compactor);
    }
}

/* The child is given a descriptor, so one that outlives fss can never touch its successor's draft. */
static void start(struct compactor *compactor, struct follower *follower, struct position segment)
{
    compactor->follower = follower;
    compactor->segment = segment;
    struct path path = path_in_hand(compactor);
    struct path draft = draft_in_hand(compactor);
    const char *const arguments[] = {"dfh-fss", COMPACT_OPTION, path.text, NULL};
    unlink(draft.text);
    int fd = open(draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (fd < 0) {
        error_format(&compactor->problem, "cannot create %s: %m", draft.text);
    } else {
        compactor->child = child_start(arguments, fd, on_child_exit, compactor, &compactor->problem);
    }
    file_close(&fd);
    if (compactor->child == NULL) {
        fail(compactor);
    }
}

/* NULL if there is none. */
static const struct shelved *oldest_candidate(const struct follower *follower, int64_t now_ns)
{
    const struct shelf *shelf = &follower->shelf;
    if (!follower->config.compact || follower->is_stopping || now_ns < follower->compact_after_ns) {
        return NULL;
    }
    size_t open_count = tail_is_in_session(&follower->store.state.tail);
    for (size_t i = 0; i + open_count < shelf->count; i++) {
        const struct shelved *segment = &shelf->segments[i];
        if (segment->form == FORM_PLAIN && now_ns - segment->written_ns >= settling_ns &&
            has_room_for(follower, segment)) {
            return segment;
        }
    }
    return NULL;
}

static void start_next(struct compactor *compactor)
{
    int64_t now_ns = age_clock_ns();
    for (struct follower *follower = *compactor->followers;
         follower != NULL && compactor->follower == NULL && now_ns >= compactor->resume_ns;
         follower = follower->next) {
        const struct shelved *segment = oldest_candidate(follower, now_ns);
        if (segment != NULL) {
            start(compactor, follower, segment->start);
        }
    }
}

void compactor_tick(struct compactor *compactor)
{
    uint64_t bytes_stored = counter_get(&compactor->daemon->monitor, COUNTER_bytes_stored);
    if (bytes_stored - compactor->bytes_stored > BUSY_BYTES_PER_TICK) {
        pause_for(compactor, settling_ns);
    }
    compactor->bytes_stored = bytes_stored;
    /* The room of an expired segment is not freed while the child has it open. */
    if (compactor->child != NULL && shelf_find(&compactor->follower->shelf, compactor->segment) == NULL) {
        child_signal(compactor->child, SIGKILL);
    }
    start_next(compactor);
}

void compactor_stop(struct compactor *compactor)
{
    if (compactor->child != NULL) {
        child_signal(compactor->child, SIGKILL);
        unlink(draft_in_hand(compactor).text);
    }
}
