/* A `file:` source. A session is one content of the file, so a changed file starts a new one and an unchanged
 * one is never read twice. A block's mark is the offset of the record that follows it. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "common/feedfile/pace.h"
#include "slr/receiver.h"

enum {
    BLOCKS_PER_STEP = 16,
    HASH_CHUNK_SIZE = 256 * 1024,
    HASH_CHUNKS_PER_STEP = 32,
    SETTLING_TICKS = 8, /* a changed file is left alone for so long, since it may still be being written */
};

/* Set in the mark of a session's end if the file could not be read to its own. */
#define ENDED_EARLY (UINT64_C(1) << 63)

static struct {
    struct receiver *receiver;
    struct timer *step;
    enum { FILE_WATCHED, FILE_BEING_IDENTIFIED, FILE_BEING_READ } phase;
    uint32_t date;
    int fd;
    struct stat opened;
    XXH3_state_t *hash;
    uint64_t hashed_size;
    struct binary_file *reader;
    struct pace pace;
    struct identity finished_state; /* of the file that needs nothing more */
    struct identity watched_state;
    unsigned steady_ticks;
} file = {.fd = -1};

static const char *file_path(void)
{
    return file.receiver->config->source_path;
}

/* While this stays the same, so does the session, and the file need not be hashed again. */
static struct identity state_of(const struct stat *status)
{
    struct path text = path_format("%ju %jd %jd.%ld %jd.%ld %u %s", (uintmax_t)status->st_ino,
                                   (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec,
                                   status->st_mtim.tv_nsec, (intmax_t)status->st_ctim.tv_sec,
                                   status->st_ctim.tv_nsec, file.date, file.receiver->config->schema->name);
    return identity_of(text.text, strlen(text.text));
}

static bool has_been_written_to(void)
{
    struct stat now;
    return fstat(file.fd, &now) != 0 || now.st_size != file.opened.st_size ||
           memcmp(&now.st_mtim, &file.opened.st_mtim, sizeof now.st_mtim) != 0;
}

static void put_down(bool is_finished)
{
    if (file.reader != NULL) {
        binary_file_close(file.reader);
        file.reader = NULL;
    }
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

/* The tick tries again. */
static void give_up_for_now(struct error why)
{
    raise_alarm("source_unreadable", why);
    put_down(false);
}

static void give_up_on_change(void)
{
    file.steady_ticks = 0;
    give_up_for_now((struct error){"it changed while it was being read"});
}

static void take_up_session(void)
{
    const struct receiver *receiver = file.receiver;
    const struct tail *tail = &receiver->writer.tail;
    receiver_clear(file.receiver, "source_unreadable");
    receiver_clear(file.receiver, "no_session");
    if (!tail_is_in_session(tail) && (tail->mark & ENDED_EARLY) != 0) {
        struct error why;
        error_format(&why, "offset %" PRIu64 ": it is cut or damaged here, and its session has ended",
                     tail->mark & ~ENDED_EARLY);
        raise_alarm("source_damaged", why);
    } else {
        receiver_clear(file.receiver, "source_damaged");
    }
    if (!tail_is_in_session(tail)) {
        put_down(true);
        return;
    }
    file.reader = binary_file_open(file.fd, receiver->config->schema, tail->mark);
    file.pace = (struct pace){.rate = receiver->config->rate, .speed = receiver->config->speed};
    file.phase = FILE_BEING_READ;
    timer_start(file.step, 0);
    daemon_set_ready(receiver->daemon);
}

static void choose_session(void)
{
    XXH128_hash_t hash = XXH3_128bits_digest(file.hash);
    struct naming naming = {.session = {.identity = {hash.high64, hash.low64},
                                        .day.date = file.date,
                                        .origin.file_state = state_of(&file.opened)}};
    struct error error;
    if (has_been_written_to()) {
        give_up_on_change();
    } else if (!receiver_make_room(file.receiver)) {
        timer_start(file.step, 0);
    } else if (!receiver_name_session(file.receiver, &naming, &error)) {
        receiver_raise(file.receiver, "no_session", &error);
        daemon_set_failed(file.receiver->daemon, &error);
        timer_start(file.step, DAEMON_TICK_NS);
    } else {
        if (!identity_equal(naming.session.identity, file.receiver->writer.session.identity)) {
            receiver_start_session(file.receiver, &naming.session, "its source was replaced before its end");
        }
        take_up_session();
    }
}

static void identify(void)
{
    static uint8_t chunk[HASH_CHUNK_SIZE];
    for (int i = 0; i < HASH_CHUNKS_PER_STEP; i++) {
        ssize_t got = file_read_at(file.fd, chunk, sizeof chunk, file.hashed_size);
        if (got < 0) {
            struct error error;
            error_format(&error, "cannot read it: %m");
            give_up_for_now(error);
            return;
        }
        if (got == 0) {
            choose_session();
            return;
        }
        XXH3_128bits_update(file.hash, chunk, (size_t)got);
        file.hashed_size += (uint64_t)got;
    }
    timer_start(file.step, 0);
}

static void finish_reading(enum binary_file_state state, const struct error *problem)
{
    uint64_t mark = file.receiver->writer.tail.mark;
    if (state == BINARY_FILE_UNREADABLE) {
        give_up_for_now(*problem);
        return;
    }
    if (state == BINARY_FILE_END) {
        receiver_end_session(file.receiver, mark, "");
    } else {
        raise_alarm("source_damaged", *problem);
        receiver_end_session(file.receiver, mark | ENDED_EARLY, problem->text);
    }
    put_down(true);
}

static void read_on(void)
{
    int64_t wait_ns = 0;
    for (int i = 0; i < BLOCKS_PER_STEP && wait_ns == 0 && receiver_make_room(file.receiver); i++) {
        int64_t now_ns = clock_monotonic_ns();
        struct binary_file_limits limits = pace_allow(&file.pace, now_ns);
        limits.capacity = BLOCK_MAX_PAYLOAD;
        struct binary_file_batch batch;
        struct error problem;
        enum binary_file_state state =
            binary_file_read(file.reader, limits, writer_frames(&file.receiver->writer), &batch, &problem);
        if (has_been_written_to()) {
            give_up_on_change();
            return;
        }
        if (state != BINARY_FILE_MORE) {
            finish_reading(state, &problem);
            return;
        }
        if (batch.count > 0) {
            receiver_publish(file.receiver, batch.size, batch.count, batch.end_offset);
        }
        wait_ns = pace_note(&file.pace, &batch, now_ns);
    }
    timer_start(file.step, wait_ns);
}

static void step(void *context)
{
    (void)context;
    if (file.phase == FILE_BEING_IDENTIFIED) {
        identify();
    } else {
        read_on();
    }
}

/* A file that does not start with a message starts no session. */
static enum binary_file_state read_first_message(struct error *problem)
{
    static uint8_t frames[BLOCK_MAX_PAYLOAD];
    struct binary_file *reader = binary_file_open(file.fd, file.receiver->config->schema, 0);
    struct binary_file_limits limits = {sizeof frames, 1, INT64_MAX};
    struct binary_file_batch batch = {.count = 0};
    enum binary_file_state state = BINARY_FILE_MORE;
    while (state == BINARY_FILE_MORE && batch.count == 0) {
        state = binary_file_read(reader, limits, frames, &batch, problem);
    }
    binary_file_close(reader);
    return state;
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
    struct error problem;
    if (!open_file(&problem)) {
        give_up_for_now(problem);
        return;
    }
    if (session->source == SOURCE_FILE &&
        identity_equal(session->origin.file_state, state_of(&file.opened))) {
        take_up_session();
        return;
    }
    enum binary_file_state state = read_first_message(&problem);
    if (state == BINARY_FILE_UNREADABLE) {
        give_up_for_now(problem);
    } else if (state == BINARY_FILE_BAD || state == BINARY_FILE_CUT) {
        receiver_clear(file.receiver, "source_unreadable");
        raise_alarm("source_damaged", problem);
        put_down(true);
    } else {
        XXH3_128bits_reset(file.hash);
        file.hashed_size = 0;
        file.phase = FILE_BEING_IDENTIFIED;
        timer_start(file.step, 0);
    }
}

static void tick(void)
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

static bool start(struct receiver *receiver, struct error *error)
{
    file.receiver = receiver;
    file.date =
        receiver->config->date != 0 ? receiver->config->date : calendar_date_in_file_name(file_path());
    file.hash = XXH3_createState();
    if (file.hash == NULL) {
        return error_set(error, "out of memory");
    }
    file.step = timer_open(step, NULL);
    writer_set_stale(&receiver->writer, false);
    pick_up();
    return true;
}

const struct source file_source = {start, tick};
