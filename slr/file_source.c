/* A `file:` source. A session is one content of the file, and a block's mark is the offset of the record that
 * follows it. */
#include <inttypes.h>

#include "common/feedfile/pace.h"
#include "slr/source_file.h"

enum { BLOCKS_PER_STEP = 16 };

/* Set in the mark of a session's end if the file could not be read to its own. */
#define ENDED_EARLY (UINT64_C(1) << 63)

static struct {
    struct receiver *receiver;
    uint32_t date;
    struct binary_file *reader;
    struct pace pace;
} file;

/* A file that does not start with a message starts no session. */
static bool examine(int fd)
{
    static uint8_t frames[BLOCK_MAX_PAYLOAD];
    struct binary_file *reader = binary_file_open(fd, file.receiver->config->schema, 0);
    struct binary_file_limits limits = {sizeof frames, 1, INT64_MAX};
    struct binary_file_batch batch = {.count = 0};
    struct error problem;
    enum binary_file_state state = BINARY_FILE_MORE;
    while (state == BINARY_FILE_MORE && batch.count == 0) {
        state = binary_file_read(reader, limits, frames, &batch, &problem);
    }
    binary_file_close(reader);
    if (state == BINARY_FILE_UNREADABLE) {
        source_file_give_up(problem);
    } else if (state == BINARY_FILE_BAD || state == BINARY_FILE_CUT) {
        source_file_refuse(problem);
    }
    return state == BINARY_FILE_MORE || state == BINARY_FILE_END;
}

static bool start_session(void)
{
    struct receiver *receiver = file.receiver;
    struct naming naming = {.session = {.identity = receiver->file.file_content,
                                        .day.date = file.date,
                                        .origin = receiver->file}};
    struct error error;
    if (!receiver_make_room(receiver)) {
        return false;
    }
    if (!receiver_name_session(receiver, &naming, &error)) {
        receiver_raise(receiver, "no_session", &error);
        daemon_set_failed(receiver->daemon, &error);
        return false;
    }
    receiver_start_session(receiver, &naming.session, 0, NOTE_OF_NEW_FILE);
    return true;
}

static bool take_up(int fd)
{
    struct receiver *receiver = file.receiver;
    const struct tail *tail = &receiver->writer.tail;
    if (!receiver_can_continue(receiver, &receiver->writer.session) && !start_session()) {
        return false;
    }
    receiver_clear(receiver, "no_session");
    if (!tail_is_in_session(tail) && (tail->mark & ENDED_EARLY) != 0) {
        struct error why;
        error_format(&why, "offset %" PRIu64 ": it is cut or damaged here, and its session has ended",
                     tail->mark & ~ENDED_EARLY);
        source_file_report_damage(why);
    } else {
        receiver_clear(receiver, "source_damaged");
    }
    if (!tail_is_in_session(tail)) {
        source_file_finish();
        return true;
    }
    file.reader = binary_file_open(fd, receiver->config->schema, tail->mark);
    file.pace = (struct pace){.rate = receiver->config->rate, .speed = receiver->config->speed};
    source_file_read_after(0);
    daemon_set_ready(receiver->daemon);
    return true;
}

static void finish_reading(enum binary_file_state state, const struct error *problem)
{
    uint64_t mark = file.receiver->writer.tail.mark;
    if (state == BINARY_FILE_UNREADABLE) {
        source_file_give_up(*problem);
        return;
    }
    if (state == BINARY_FILE_END) {
        receiver_end_session(file.receiver, mark, "");
    } else {
        source_file_report_damage(*problem);
        receiver_end_session(file.receiver, mark | ENDED_EARLY, problem->text);
    }
    source_file_finish();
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
        if (source_file_has_changed()) {
            return;
        }
        if (state != BINARY_FILE_MORE) {
            finish_reading(state, &problem);
            return;
        }
        if (batch.count > 0) {
            receiver_publish(file.receiver, batch.size, batch.count, batch.end_offset, clock_wall_ns());
        }
        wait_ns = pace_note(&file.pace, &batch, now_ns);
    }
    source_file_read_after(wait_ns);
}

static void put_down(void)
{
    if (file.reader != NULL) {
        binary_file_close(file.reader);
        file.reader = NULL;
    }
}

static bool start(struct receiver *receiver, struct error *error)
{
    static const struct file_format format = {examine, take_up, read_on, put_down, 0};
    const struct channel_config *config = receiver->config;
    file.receiver = receiver;
    file.date = config->date != 0 ? config->date : calendar_date_in_file_name(config->source_path);
    return source_file_start(receiver, &format, file.date, error);
}

const struct source file_source = {start, source_file_tick};
