#include "common/channel/history.h"

#include <fcntl.h>

#include "common/base/clock.h"
#include "common/control/control.h"

enum { CACHE_STRETCH = 4 * 1024 * 1024 };
enum { FIRST_PAUSE_NS = 2 * NS_PER_MS, LONGEST_PAUSE_NS = 200 * NS_PER_MS };

void history_init(struct history *history)
{
    *history = (struct history){.request_fd = -1, .segment_fd = -1, .pause_ns = FIRST_PAUSE_NS};
}

void history_leave(struct history *history, struct attachment *attachment)
{
    attachment_forget(attachment, &history->request_fd);
    segment_reader_fini(&history->reader);
    file_close(&history->segment_fd);
}

static enum history_result try_later(struct history *history, struct attachment *attachment)
{
    history_leave(history, attachment);
    history->retry_ns = clock_monotonic_ns() + history->pause_ns;
    history->pause_ns = 2 * history->pause_ns < LONGEST_PAUSE_NS ? 2 * history->pause_ns : LONGEST_PAUSE_NS;
    attachment_wake_at(attachment, history->retry_ns);
    return HISTORY_WAIT;
}

static enum history_result ask(struct history *history, struct attachment *attachment,
                               const struct replay *wanted)
{
    if (clock_monotonic_ns() < history->retry_ns) {
        attachment_wake_at(attachment, history->retry_ns);
        return HISTORY_WAIT;
    }
    struct control_message request = control_request(CONTROL_REPLAY, attachment->channel);
    request.replay = *wanted;
    struct error ignored;
    history->request_fd = control_ask(&attachment->site, "rax", &request, &ignored);
    if (history->request_fd < 0) {
        return try_later(history, attachment);
    }
    attachment_watch(attachment, history->request_fd);
    return HISTORY_WAIT;
}

/* A replay that left a whole day in the page cache would evict all else, and reading into pages that were
 * just freed is several times as fast as into new ones. */
static void drop_behind(const struct history *history, uint64_t earlier_pos)
{
    uint64_t stretch = segment_reader_file_pos(&history->reader) / CACHE_STRETCH;
    if (stretch != earlier_pos / CACHE_STRETCH) {
        posix_fadvise(history->segment_fd, (off_t)((stretch - 1) * CACHE_STRETCH), CACHE_STRETCH,
                      POSIX_FADV_DONTNEED);
    }
}

/* Stops before a damaged block. The next request then starts there, and the agent declares the hole. */
static enum history_result read_range(struct history *history, struct attachment *attachment, uint8_t *buffer,
                                      size_t capacity, size_t *size)
{
    struct segment_reader *reader = &history->reader;
    uint64_t earlier_pos = segment_reader_file_pos(reader);
    *size = segment_read(reader, buffer, capacity, STOP_AT_DAMAGE);
    if (*size == 0) {
        return try_later(history, attachment);
    }
    history->pause_ns = FIRST_PAUSE_NS;
    drop_behind(history, earlier_pos);
    if (reader->offset >= reader->end_offset) {
        history_leave(history, attachment);
    }
    return HISTORY_BLOCKS;
}

enum history_result history_read(struct history *history, struct attachment *attachment,
                                 struct replay *wanted, uint8_t *buffer, size_t capacity, size_t *size)
{
    if (history->segment_fd >= 0) {
        return read_range(history, attachment, buffer, capacity, size);
    }
    if (history->request_fd < 0) {
        return ask(history, attachment, wanted);
    }
    struct control_message reply;
    if (!control_receive(history->request_fd, &reply, &history->segment_fd)) {
        return HISTORY_WAIT;
    }
    attachment_forget(attachment, &history->request_fd);
    if (reply.type == CONTROL_REFUSED) {
        return HISTORY_REFUSED;
    }
    if (reply.type == CONTROL_NOTICE) {
        wanted->from = block_start(&reply.notice.block);
        wanted->since_ns = 0;
        memcpy(buffer, &reply.notice, sizeof reply.notice);
        *size = block_span(&reply.notice.block);
        return HISTORY_BLOCKS;
    }
    if (reply.type != CONTROL_RANGE) {
        return try_later(history, attachment);
    }
    wanted->from = reply.range.from;
    wanted->since_ns = 0;
    if (reply.range.offset == reply.range.end_offset) {
        *size = 0;
        return HISTORY_BLOCKS;
    }
    segment_reader_init(&history->reader, history->segment_fd, reply.range.offset, reply.range.end_offset);
    posix_fadvise(history->segment_fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    return read_range(history, attachment, buffer, capacity, size);
}
