#include "fss/appender.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/channel/segment.h"
#include "fss/disk.h"

enum {
    WRITE_SIZE = 2 * 1024 * 1024,
    WRITES_PER_PASS = 4,
};
_Static_assert((WRITE_SIZE / INDEX_SPACING + 2) * WRITES_PER_PASS <= PROGRESS_ENTRIES,
               "a pass's entries fit");

/* One write in the making. */
struct stage {
    uint8_t *bytes;
    size_t size;
    size_t limit;    /* once it has this size, no block is added */
    uint64_t offset; /* in the segment, of bytes[0] */
    struct position segment;
    bool starts_segment;
};

/* Holds the last page's remains or a segment's heading, a run of blocks, and padding. */
static _Thread_local alignas(DISK_PAGE_SIZE) uint8_t stage_bytes[WRITE_SIZE + 2 * DISK_PAGE_SIZE];

void appender_init(struct appender *appender, const char *folder, const struct store_state *state)
{
    *appender = (struct appender){
        .folder = folder,
        .progress.state = *state,
        .segment_limit = LARGEST_SEGMENT,
        .is_adrift = true,
        .is_synced = true,
        .fd = -1,
        .folder_is_synced = true,
    };
}

static bool fail(struct appender *appender, const char *action, struct position segment)
{
    appender->outcome = PASS_FAILED;
    return error_set(&appender->problem, "cannot %s %s: %m", action,
                     segment_path(appender->folder, segment).text);
}

static bool sync_segment(struct appender *appender)
{
    if (!appender->is_synced) {
        appender->is_synced =
            (fdatasync(appender->fd) == 0 ||
             fail(appender, "sync", state_segment(&appender->progress.state))) &&
            (appender->folder_is_synced || folder_sync(appender->folder, &appender->problem));
        appender->folder_is_synced = appender->is_synced;
        appender->outcome = appender->is_synced ? appender->outcome : PASS_BROKEN;
    }
    return appender->is_synced;
}

void appender_close(struct appender *appender)
{
    /* Padding that stays does no harm. */
    if (appender->fd >= 0 && file_trim(appender->fd, appender->progress.state.end_offset)) {
        appender->is_synced = false;
    }
    sync_segment(appender);
    file_close(&appender->fd);
}

void appender_seal_segment(struct appender *appender)
{
    appender->progress.state.is_sealed = true;
}

void appender_abandon_segment(struct appender *appender)
{
    REQUIRE(appender->is_synced);
    appender_seal_segment(appender);
    file_close(&appender->fd);
}

static bool open_segment(struct appender *appender, const struct stage *stage)
{
    struct path path = segment_path(appender->folder, stage->segment);
    appender->fd =
        open(path.text, O_RDWR | O_CLOEXEC | (stage->starts_segment ? O_CREAT | O_TRUNC : 0), FILE_MODE);
    if (appender->fd < 0 ||
        file_read_at(appender->fd, appender->last_page, stage->size, stage->offset) != (ssize_t)stage->size) {
        fail(appender, "open", stage->segment);
        file_close(&appender->fd);
        return false;
    }
    /* Several times as fast as writing through the page cache. A file system that refuses it works without.
     */
    fcntl(appender->fd, F_SETFL, O_DIRECT);
    appender->folder_is_synced = false;
    return true;
}

static void stage_bytes_of(struct stage *stage, const void *bytes, size_t size)
{
    memcpy(stage->bytes + stage->size, bytes, size);
    stage->size += size;
}

static void stage_heading(struct stage *stage, const struct store_state *state)
{
    stage_bytes_of(stage, &SEGMENT_PREAMBLE, sizeof(struct segment_preamble));
    if (tail_is_in_session(&state->tail)) {
        struct notice start = notice_start(&state->session);
        start.block.checksum = segment_checksum(&start.block, stage->size);
        stage_bytes_of(stage, &start, block_span(&start.block));
    }
}

/* What the store has lost gets a segment of its own, which a refilled one can replace. */
static bool continues_segment(const struct appender *appender)
{
    const struct store_state *state = &appender->progress.state;
    return tail_is_in_session(&state->tail) && !state->is_sealed &&
           state->end_offset < appender->segment_limit && appender->is_adrift == (state->ends_in_loss != 0);
}

static bool start_stage(struct appender *appender, struct stage *stage)
{
    const struct store_state *state = &appender->progress.state;
    *stage = (struct stage){.bytes = stage_bytes, .segment = state->tail.next, .starts_segment = true};
    uint64_t room = disk_room(disk_measure(appender->folder));
    if (room <= BLOCK_MAX_SPAN + DISK_PAGE_SIZE) {
        appender->outcome = PASS_FAILED;
        return error_set(&appender->problem, "cannot write to %s: %s", appender->folder, strerror(ENOSPC));
    }
    if (continues_segment(appender)) {
        stage->size = state->end_offset % DISK_PAGE_SIZE;
        stage->offset = state->end_offset - stage->size;
        stage->segment = state_segment(state);
        stage->starts_segment = false;
    } else {
        appender_close(appender);
    }
    if (appender->outcome != PASS_DONE || (appender->fd < 0 && !open_segment(appender, stage))) {
        return false;
    }
    stage->limit = MIN(MIN(room, WRITE_SIZE) - BLOCK_MAX_SPAN, appender->segment_limit - stage->offset);
    if (stage->starts_segment) {
        stage_heading(stage, state);
    } else {
        memcpy(stage->bytes, appender->last_page, stage->size);
    }
    return true;
}

/* Takes the block that lies just past what is staged. */
static void seal_block(struct appender *appender, struct stage *stage)
{
    struct block *block = (struct block *)(stage->bytes + stage->size);
    block->checksum = segment_checksum(block, stage->offset + stage->size);
    progress_note(&appender->progress, block, stage->segment.seq, stage->offset + stage->size);
    stage->size += block_span(block);
}

/* Returns how many messages are lost. */
static uint64_t stage_loss(struct appender *appender, struct stage *stage, const struct ring *ring)
{
    const struct tail *tail = &appender->progress.state.tail;
    struct notice notice = ring_declare_loss(ring, tail->next, LOSS_REASON);
    /* Lapped again before it could store a block, it needs a head start, or might never catch up. */
    struct position later = ring_oldest(ring, RING_ZONES / 2);
    if (appender->progress.state.ends_in_loss && notice.block.kind == BLOCK_HOLE &&
        later.session == tail->next.session && position_is_before(block_end(&notice.block), later)) {
        notice = notice_hole(tail->next, later.seq, LOSS_REASON);
    }
    notice.block.time_ns = tail_is_in_session(tail) ? tail->time_ns : 0;
    notice.block.mark = tail_is_in_session(tail) ? tail->mark : 0;
    memcpy(stage->bytes + stage->size, &notice, sizeof notice);
    seal_block(appender, stage);
    return notice.block.kind == BLOCK_HOLE ? notice.block.count : 0;
}

/* A block at a time, so that each is still in the cache for its checksum. Returns the position reached. */
static uint64_t stage_blocks(struct appender *appender, struct stage *stage, const struct ring *ring)
{
    uint64_t pos = appender->ring_pos;
    uint64_t head_pos = ring_head(ring);
    while (pos < head_pos && stage->size < stage->limit) {
        struct block *block = memcpy(stage->bytes + stage->size, ring_at(ring, pos), sizeof *block);
        bool is_whole = block_is_whole(block, head_pos - pos);
        if (is_whole) {
            memcpy(block + 1, ring_at(ring, pos) + sizeof *block, block_span(block) - sizeof *block);
        }
        if (!ring_is_intact(ring, pos)) {
            appender->is_adrift = true;
            break;
        }
        REQUIRE(is_whole);
        seal_block(appender, stage);
        pos += block_span(block);
        if (block->kind == BLOCK_END) {
            break;
        }
    }
    return pos;
}

static bool write_stage(struct appender *appender, const struct stage *stage)
{
    size_t remainder = stage->size % DISK_PAGE_SIZE;
    size_t padded_size = remainder > 0 ? stage->size + DISK_PAGE_SIZE - remainder : stage->size;
    memset(stage->bytes + stage->size, 0, padded_size - stage->size);
    if (lseek(appender->fd, (off_t)stage->offset, SEEK_SET) < 0 ||
        !file_write_all(appender->fd, stage->bytes, padded_size)) {
        return fail(appender, "write", stage->segment);
    }
    memcpy(appender->last_page, stage->bytes + stage->size - remainder, remainder);
    appender->is_synced = false;
    return true;
}

static void append(struct appender *appender, const struct ring *ring)
{
    struct stage stage;
    if (!start_stage(appender, &stage)) {
        return;
    }
    struct store_state before = appender->progress.state;
    size_t entries_before = appender->progress.entry_count;
    size_t size_before = stage.size;
    uint64_t pos = appender->ring_pos;
    uint64_t lost_count = 0;
    if (appender->is_adrift) {
        lost_count = stage_loss(appender, &stage, ring);
    } else {
        pos = stage_blocks(appender, &stage, ring);
    }
    if (stage.size > size_before && write_stage(appender, &stage)) {
        appender->ring_pos = pos;
        appender->lost_count += lost_count;
        appender->bytes_written += stage.size - size_before;
        return;
    }
    appender->progress.state = before;
    appender->progress.entry_count = entries_before;
    if (stage.starts_segment) {
        file_close(&appender->fd);
        unlink(segment_path(appender->folder, stage.segment).text);
    }
}

void appender_pass(struct appender *appender, const struct ring *ring, uint64_t sync_pos)
{
    const struct tail *tail = &appender->progress.state.tail;
    uint64_t head_pos = ring_head(ring);
    appender->outcome = PASS_DONE;
    appender->bytes_written = 0;
    appender->lost_count = 0;
    for (int i = 0; i < WRITES_PER_PASS && appender->outcome == PASS_DONE; i++) {
        appender->is_adrift |= !ring_is_intact(ring, appender->ring_pos);
        appender->is_adrift = appender->is_adrift && !ring_seek(ring, tail->next, &appender->ring_pos);
        appender->is_lapped = appender->is_adrift;
        if ((!appender->is_adrift && appender->ring_pos >= head_pos) ||
            (appender->bytes_written > 0 && !continues_segment(appender))) {
            break;
        }
        append(appender, ring);
    }
    if (!tail_is_in_session(tail)) {
        appender_close(appender);
    } else if (appender->ring_pos >= sync_pos || appender->outcome == PASS_FAILED) {
        sync_segment(appender);
    }
}
