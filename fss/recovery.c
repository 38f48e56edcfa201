/* Opening a store after any kind of stop. Every sound block is kept; only what follows the last one goes. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/channel/segment_folder.h"
#include "fss/appender.h"
#include "fss/store.h"

struct recovery {
    struct store *store;
    struct progress progress;
    struct segment_scan scan;
};

/* Whether the catalogue's last synced block is where it says. */
static bool matches_segments(struct recovery *recovery, const struct store_state *state)
{
    int fd =
        open(segment_path(recovery->store->folder.text, state_segment(state)).text, O_RDONLY | O_CLOEXEC);
    segment_scan_init(&recovery->scan, fd, state->session.ordinal, state->last_offset, state->end_offset);
    const struct block *block = segment_scan_next(&recovery->scan);
    struct tail tail = block != NULL ? tail_after(block) : TAIL_OF_NEW_CHANNEL;
    file_close(&fd);
    return memcmp(&tail, &state->tail, sizeof tail) == 0;
}

static void commit(struct recovery *recovery, bool is_synced)
{
    catalog_commit(recovery->store->catalog, recovery->store->channel, &recovery->progress, is_synced);
}

/* `heading` is what the segment says of its session. */
static void note_block(struct recovery *recovery, const struct block *block, struct position segment,
                       const struct session *heading)
{
    struct store_state *state = &recovery->progress.state;
    if (state->session.ordinal != segment.session) {
        if (tail_is_in_session(&state->tail)) {
            state->session.end_seq = SEQ_LIMIT; /* its end is lost, so nobody knows how long it was */
        }
        commit(recovery, false);
        state->session = *heading;
        state->session.end_seq = 0;
        state->indexed_offset = 0;
    } else if (recovery->progress.entry_count == PROGRESS_ENTRIES) {
        commit(recovery, false);
    }
    progress_note(&recovery->progress, block, segment.seq, recovery->scan.block_offset);
}

static bool scan_segment(struct recovery *recovery, int fd, struct position segment, uint64_t offset)
{
    struct session heading;
    if (!catalog_session(recovery->store->catalog, recovery->store->channel, segment.session, &heading)) {
        heading = session_unknown(segment.session);
    }
    segment_scan_init(&recovery->scan, fd, segment.session, offset, UINT64_MAX);
    for (const struct block *block; (block = segment_scan_next(&recovery->scan)) != NULL;) {
        if (block->kind == BLOCK_START && segment.seq > 0) {
            memcpy(&heading, block_payload(block), sizeof heading);
            /* The copy in the session's first segment may have been damaged. */
            if (recovery->progress.state.session.ordinal == segment.session) {
                recovery->progress.state.session = heading;
            }
        } else {
            note_block(recovery, block, segment, &heading);
        }
    }
    errno = recovery->scan.reader.failure;
    return errno == 0;
}

static bool read_segment(struct recovery *recovery, struct position segment, struct error *error)
{
    const struct store_state *state = &recovery->progress.state;
    struct position last = state_segment(state);
    if (position_is_before(segment, last)) {
        return true;
    }
    uint64_t offset = position_is_before(last, segment) ? 0 : state->end_offset;
    const char *folder = recovery->store->folder.text;
    struct segment_facts facts;
    int fd = segment_open(folder, segment, &facts, error);
    bool read = fd >= 0 && ((scan_segment(recovery, fd, segment, offset) && fdatasync(fd) == 0) ||
                            error_set(error, "cannot read %s: %m", segment_path(folder, segment).text));
    file_close(&fd);
    return read;
}

static bool trim_segment(struct recovery *recovery, struct position segment, struct error *error)
{
    struct store_state *state = &recovery->progress.state;
    struct position last = state_segment(state);
    if (position_is_before(segment, last)) {
        return true;
    }
    struct path path = segment_path(recovery->store->folder.text, segment);
    uint64_t kept = position_is_before(last, segment) ? 0 : state->end_offset;
    struct segment_facts facts = {.file_size = 0};
    int fd = open(path.text, O_RDWR | O_CLOEXEC);
    bool trimmed = fd >= 0 && segment_examine(fd, &facts);
    if (trimmed && kept > 0 && facts.is_compacted) {
        state->is_sealed = true;
    } else if (trimmed) {
        bool is_padding =
            kept > 0 && facts.file_size % DISK_PAGE_SIZE == 0 && facts.file_size < kept + DISK_PAGE_SIZE;
        if (facts.file_size > kept && !is_padding) {
            log_line("trimming %" PRIu64 " bytes that hold no whole block off %s", facts.file_size - kept,
                     path.text);
        }
        trimmed = kept > 0 ? file_trim(fd, kept) : unlink(path.text) == 0;
    }
    file_close(&fd);
    return trimmed || error_set(error, "cannot trim %s: %m", path.text);
}

static bool read_and_trim(struct recovery *recovery, struct error *error)
{
    const char *folder = recovery->store->folder.text;
    struct segment_list list;
    bool sound = segment_list(folder, &list, error);
    for (size_t i = 0; i < list.count && sound; i++) {
        sound = read_segment(recovery, list.starts[i], error);
    }
    for (size_t i = 0; i < list.count && sound; i++) {
        sound = trim_segment(recovery, list.starts[i], error);
    }
    free(list.starts);
    return sound && (list.count == 0 || folder_sync(folder, error));
}

static void remove_drafts(const struct store *store)
{
    unlink(store_draft_path(store).text);
    unlink(store_refill_path(store).text);
    glob_t drafts;
    if (glob(path_format("%s.??????", expiry_path(store->folder.text).text).text, 0, NULL, &drafts) == 0) {
        for (size_t i = 0; i < drafts.gl_pathc; i++) {
            unlink(drafts.gl_pathv[i]);
        }
        globfree(&drafts);
    }
}

/* Finishes what a kill may have cut short. */
static bool apply_expiry(struct store *store, struct error *error)
{
    enum expiry_outcome outcome = expiry_read(store->folder.text, &store->expiry, error);
    if (outcome == EXPIRY_DAMAGED) {
        store->damage = *error;
    }
    remove_drafts(store);
    return outcome != EXPIRY_UNREADABLE &&
           store_delete_segments(store->folder.text, store->expiry.tail.next, error);
}

/* The state before the first segment that has not expired. */
static struct store_state state_after(const struct expiry *expiry)
{
    struct store_state state = {.tail = expiry->tail, .is_sealed = true};
    if (tail_session(&state.tail) != 0) {
        state.session = expiry_session(expiry, tail_session(&state.tail));
        state.session.end_seq = tail_is_in_session(&state.tail) ? 0 : state.session.end_seq;
    }
    return state;
}

bool store_recover(struct store *store, struct error *error)
{
    if (!apply_expiry(store, error)) {
        return false;
    }
    struct recovery *recovery = memory_zeroed(sizeof *recovery);
    recovery->store = store;
    struct store_state *state = &recovery->progress.state;
    if (!catalog_synced_state(store->catalog, store->channel, state)) {
        *state = STATE_OF_EMPTY_STORE;
    }
    bool lost_before = position_is_before(state->tail.next, state->acknowledged);
    store->acknowledged = lost_before ? state->acknowledged : state->tail.next;
    if (!position_is_before(store->expiry.tail.next, state->tail.next)) {
        *state = state_after(&store->expiry);
    } else if (!matches_segments(recovery, state)) {
        log_line("the catalogue of %s does not match its segments; rebuilding it", store->channel);
        *state = state_after(&store->expiry);
    }
    state->acknowledged = store->acknowledged;
    catalog_rewind(store->catalog, store->channel, state);
    bool recovered = read_and_trim(recovery, error);
    if (recovered) {
        bool is_short =
            tail_is_in_session(&state->tail) && position_is_before(state->tail.next, store->acknowledged);
        state->acknowledged = is_short ? store->acknowledged : (struct position){0, 0};
        commit(recovery, true);
        store->state = *state;
    }
    segment_scan_fini(&recovery->scan);
    free(recovery);
    return recovered;
}
