#include "common/channel/history.h"

#include <fcntl.h>

#include "common/base/clock.h"
#include "common/channel/segment.h"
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
static void drop_behind(const struct history *history, uint64_t offset)
{
    uint64_t stretch = offset / CACHE_STRETCH;
    if (stretch != history->offset / CACHE_STRETCH) {
        posix_fadvise(history->segment_fd, (off_t)((stretch - 1) * CACHE_STRETCH), CACHE_STRETCH,
                      POSIX_FADV_DONTNEED);
    }
}

/* Stops before a damaged block. The next request then starts there, and the agent declares the hole. */
static enum history_result read_range(struct history *history, struct attachment *attachment, uint8_t *buffer,
                                      size_t capacity, size_t *size)
{
    uint64_t left = history->end_offset - history->offset;
    ssize_t got =
        file_read_at(history->segment_fd, buffer, left < capacity ? left : capacity, history->offset);
    *size = 0;
    while (got > 0) {
        const struct block *block = (const struct block *)(buffer + *size);
        if (!segment_block_is_sound(block, (size_t)got - *size, history->offset + *size)) {
            break;
        }
        *size += block_span(block);
    }
    if (*size == 0) {
        return try_later(history, attachment);
    }
    history->pause_ns = FIRST_PAUSE_NS;
    drop_behind(history, history->offset + *size);
    history->offset += *size;
    if (history->offset == history->end_offset) {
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
    history->offset = reply.range.offset;
    history->end_offset = reply.range.end_offset;
    posix_fadvise(history->segment_fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    return read_range(history, attachment, buffer, capacity, size);
}
