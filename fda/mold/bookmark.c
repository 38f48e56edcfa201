#include "fda/mold/bookmark.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { SAVE_DELAY_NS = 20 * NS_PER_MS, BOOKMARK_VERSION = 1, FORGOTTEN_AFTER_S = 24 * 60 * 60 };

static const char unsaved_alarm[] = "place_unsaved";

/* Within one sector, so that it is overwritten whole or not at all. */
struct record {
    uint64_t version;
    struct progress progress;
};

static bool write_record(const struct bookmark *bookmark, const struct progress *progress,
                         struct error *error)
{
    const char *path = bookmark->path.text;
    struct record record = {BOOKMARK_VERSION, *progress};
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        if (!folder_create(bookmark->folder.text, error)) {
            return false;
        }
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_MODE);
    }
    bool is_written = (fd >= 0 && file_write_all(fd, &record, sizeof record)) ||
                      error_set(error, "cannot write %s: %m", path);
    file_close(&fd);
    return is_written;
}

static bool is_saved(const struct bookmark *bookmark)
{
    return memcmp(&bookmark->latest, &bookmark->saved, sizeof bookmark->saved) == 0;
}

static void save(void *context)
{
    struct bookmark *bookmark = context;
    pthread_mutex_lock(&bookmark->writing);
    bookmark->has_failed =
        !bookmark->is_closed && !write_record(bookmark, &bookmark->saved, &bookmark->problem);
    pthread_mutex_unlock(&bookmark->writing);
}

static void finish_saving(void *context)
{
    struct bookmark *bookmark = context;
    const struct agent *agent = bookmark->agent;
    if (bookmark->has_failed) {
        alarm_raise(agent->monitor, unsaved_alarm, agent->config->name,
                    "%s; a restarted agent would send messages again", bookmark->problem.text);
        timer_start(bookmark->timer, DAEMON_TICK_NS);
        return;
    }
    alarm_clear(agent->monitor, unsaved_alarm, agent->config->name);
    bookmark->is_saving = !is_saved(bookmark);
    if (bookmark->is_saving) {
        timer_start(bookmark->timer, SAVE_DELAY_NS);
    }
}

static void begin_saving(void *context)
{
    struct bookmark *bookmark = context;
    bookmark->saved = bookmark->latest;
    loop_offload(save, finish_saving, bookmark);
}

void bookmark_move(struct bookmark *bookmark, const struct progress *sent)
{
    bookmark->latest = *sent;
    if (!bookmark->is_saving && !is_saved(bookmark)) {
        bookmark->is_saving = true;
        timer_start(bookmark->timer, SAVE_DELAY_NS);
    }
}

void bookmark_close(struct bookmark *bookmark)
{
    pthread_mutex_lock(&bookmark->writing);
    bookmark->is_closed = true;
    pthread_mutex_unlock(&bookmark->writing);
    struct error error;
    if (bookmark->is_saving && !write_record(bookmark, &bookmark->latest, &error)) {
        log_line("%s", error.text);
    }
}

/* A customer that was removed and comes back long after must not be sent all the sessions in between. */
static bool is_outdated(const struct bookmark *bookmark, const struct session *session, int fd)
{
    struct tail tail = ring_tail(&bookmark->agent->attachment->ring);
    struct stat status;
    return session->ordinal < tail_session(&tail) && fstat(fd, &status) == 0 &&
           time(NULL) - status.st_mtime > FORGOTTEN_AFTER_S;
}

static void read_record(struct bookmark *bookmark, int fd)
{
    struct record record;
    const struct session *session = &record.progress.session;
    if (file_read_at(fd, &record, sizeof record, 0) != sizeof record || record.version != BOOKMARK_VERSION ||
        strnlen(session->name, sizeof session->name) > SESSION_NAME_LENGTH) {
        log_line("%s is damaged; starting as a new customer", bookmark->path.text);
    } else if (is_outdated(bookmark, session, fd)) {
        log_line("session %s was last sent over a day ago; starting as a new customer", session->name);
    } else {
        bookmark->latest = record.progress;
        bookmark->saved = record.progress;
    }
}

void bookmark_open(struct bookmark *bookmark, struct agent *agent)
{
    *bookmark = (struct bookmark){.agent = agent, .timer = timer_open(begin_saving, bookmark)};
    pthread_mutex_init(&bookmark->writing, NULL);
    bookmark->folder = path_format("%s/customers", agent->attachment->site.state_dir.text);
    bookmark->path = path_format("%s/%s.place", bookmark->folder.text, agent->config->name);
    int fd = open(bookmark->path.text, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        read_record(bookmark, fd);
    }
    file_close(&fd);
}
