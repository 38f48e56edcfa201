#include "slr/source_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

enum {
    HASH_CHUNK_SIZE = 256 * 1024,
    HASH_CHUNKS_PER_STEP = 32,
    SETTLING_TICKS = 8, /* a changed file is left alone for so long, since it may still be being written */
};

static struct {
    struct receiver *receiver;
    const struct file_format *format;
    uint64_t settings;
    struct timer *step;
    enum { FILE_WATCHED, FILE_BEING_IDENTIFIED, FILE_IDENTIFIED, FILE_BEING_READ } phase;
    int fd;
    struct stat opened;
    XXH3_state_t *hash;
    uint64_t hashed_offset;
    struct identity finished_state; /* of the file that needs nothing more */
    struct identity watched_state;
    unsigned steady_ticks;
} file = {.fd = -1};

static const char *file_path(void)
{
    return file.receiver->config->source_path;
}

/* While this stays the same, so does the content, and the file need not be hashed again. */
static struct identity state_of(const struct stat *status)
{
    struct path text = path_format(
        "%ju %jd %jd.%ld %jd.%ld %ju %s", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
        (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec, (intmax_t)status->st_ctim.tv_sec,
        status->st_ctim.tv_nsec, (uintmax_t)file.settings, file.receiver->config->schema->name);
    return identity_of(text.text, strlen(text.text));
}

static void put_down(bool is_finished)
{
    file.format->put_down();
    file_close(&file.fd);
    file.finished_state = is_finished ? state_of(&file.opened) : (struct identity){0, 0};
    file.phase = FILE_WATCHED;
    daemon_set_ready(file.receiver->daemon);
}

static void raise_alarm(const char *alarm, struct error why)
{
    error_prepend(&why, "%s", file_path());
    receiver_raise(file.receiver, alarm, &why);
}

void source_file_report_damage(struct error why)
{
    raise_alarm("source_damaged", why);
}

void source_file_finish(void)
{
    put_down(true);
}

void source_file_refuse(struct error why)
{
    receiver_clear(file.receiver, "source_unreadable");
    source_file_report_damage(why);
    put_down(true);
}

void source_file_give_up(struct error why)
{
    raise_alarm("source_unreadable", why);
    put_down(false);
}

bool source_file_has_changed(void)
{
    struct stat now;
    if (fstat(file.fd, &now) == 0 && now.st_size == file.opened.st_size &&
        memcmp(&now.st_mtim, &file.opened.st_mtim, sizeof now.st_mtim) == 0) {
        return false;
    }
    file.steady_ticks = 0;
    source_file_give_up((struct error){"it changed while it was being read"});
    return true;
}

void source_file_read_after(int64_t wait_ns)
{
    timer_start(file.step, wait_ns);
}

static void take_up(void)
{
    if (source_file_has_changed()) {
        return;
    }
    file.phase = FILE_BEING_READ;
    receiver_clear(file.receiver, "source_unreadable");
    if (!file.format->take_up(file.fd)) {
        file.phase = FILE_IDENTIFIED;
        timer_start(file.step, DAEMON_TICK_NS);
    }
}

static void identify(void)
{
    static uint8_t chunk[HASH_CHUNK_SIZE];
    uint64_t size = (uint64_t)file.opened.st_size;
    uint64_t telling_size = file.format->telling_size;
    for (int i = 0; i < HASH_CHUNKS_PER_STEP; i++) {
        if (telling_size > 0 && file.hashed_offset == telling_size && size > 2 * telling_size) {
            file.hashed_offset = size - telling_size;
        }
        ssize_t got = file_read_at(file.fd, chunk, sizeof chunk, file.hashed_offset);
        if (got < 0) {
            struct error error;
            error_format(&error, "cannot read it: %m");
            source_file_give_up(error);
            return;
        }
        if (got == 0) {
            XXH3_128bits_update(file.hash, &size, sizeof size);
            XXH128_hash_t hash = XXH3_128bits_digest(file.hash);
            file.receiver->file.file_content = (struct identity){hash.high64, hash.low64};
            take_up();
            return;
        }
        XXH3_128bits_update(file.hash, chunk, (size_t)got);
        file.hashed_offset += (uint64_t)got;
    }
    timer_start(file.step, 0);
}

static void step(void *context)
{
    (void)context;
    if (file.phase == FILE_BEING_IDENTIFIED) {
        identify();
    } else if (file.phase == FILE_IDENTIFIED) {
        take_up();
    } else {
        file.format->read_on();
    }
}

static bool open_file(struct error *error)
{
    file.fd = open(file_path(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file.fd < 0 || fstat(file.fd, &file.opened) != 0) {
        return error_set(error, "cannot open it: %m");
    }
    return S_ISREG(file.opened.st_mode) ||
           error_set(error, "it is not a regular file, so it could not be read again after a restart");
}

static void pick_up(void)
{
    const struct session *session = &file.receiver->writer.session;
    struct origin *origin = &file.receiver->file;
    struct error problem;
    if (!open_file(&problem)) {
        source_file_give_up(problem);
        return;
    }
    origin->file_state = state_of(&file.opened);
    if (!file.format->examine(file.fd)) {
        return;
    }
    if (identity_equal(session->origin.file_state, origin->file_state)) {
        origin->file_content = session->origin.file_content;
        take_up();
    } else {
        XXH3_128bits_reset_withSeed(file.hash, file.settings);
        file.hashed_offset = 0;
        file.phase = FILE_BEING_IDENTIFIED;
        timer_start(file.step, 0);
    }
}

void source_file_tick(void)
{
    struct stat status;
    if (file.phase != FILE_WATCHED || stat(file_path(), &status) != 0) {
        return;
    }
    struct identity state = state_of(&status);
    file.steady_ticks = identity_equal(state, file.watched_state) ? file.steady_ticks + 1 : 0;
    file.watched_state = state;
    if (file.steady_ticks >= SETTLING_TICKS && !identity_equal(state, file.finished_state)) {
        pick_up();
    }
}

bool source_file_start(struct receiver *receiver, const struct file_format *format, uint64_t settings,
                       struct error *error)
{
    file.receiver = receiver;
    file.format = format;
    file.settings = settings;
    file.hash = XXH3_createState();
    if (file.hash == NULL) {
        return error_set(error, "out of memory");
    }
    file.step = timer_open(step, NULL);
    pick_up();
    return true;
}
