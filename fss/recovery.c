/* Opening a store after any kind of stop. Every sound block is kept; only what follows the last one goes. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/channel/segment.h"
#include "fss/appender.h"
#include "fss/store.h"

struct recovery {
    struct store *store;
    struct progress progress;
    struct segment_scan scan;
};

static int is_segment(const struct dirent *entry)
{
    struct position start;
    return segment_parse_name(entry->d_name, &start);
}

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

/* A wrong magic number is damage, which costs no more than any other. */
static bool check_version(int fd, struct error *error)
{
    const struct segment_preamble ours = SEGMENT_PREAMBLE;
    struct segment_preamble found = ours;
    file_read_at(fd, &found, sizeof found, 0);
    return memcmp(found.magic, ours.magic, sizeof ours.magic) != 0 || found.version <= SEGMENT_VERSION ||
           error_set(error, "its format is version %" PRIu64 ", from a later dfh", found.version);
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
    errno = recovery->scan.failure;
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
    struct path path = segment_path(recovery->store->folder.text, segment);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    bool read = check_version(fd, error) &&
                ((fd >= 0 && scan_segment(recovery, fd, segment, offset) && fdatasync(fd) == 0) ||
                 error_set(error, "%m"));
    file_close(&fd);
    return read || error_wrap(error, "cannot read %s", path.text);
}

static bool trim_segment(const struct recovery *recovery, struct position segment, struct error *error)
{
    const struct store_state *state = &recovery->progress.state;
    struct position last = state_segment(state);
    struct path path = segment_path(recovery->store->folder.text, segment);
    uint64_t kept = position_is_before(last, segment) ? 0 : state->end_offset;
    struct stat status;
    if (position_is_before(segment, last) || stat(path.text, &status) != 0) {
        return true;
    }
    bool is_padding =
        kept > 0 && status.st_size % DISK_PAGE_SIZE == 0 && (uint64_t)status.st_size < kept + DISK_PAGE_SIZE;
    if ((uint64_t)status.st_size > kept && !is_padding) {
        log_line("trimming %" PRIu64 " bytes that hold no whole block off %s",
                 (uint64_t)status.st_size - kept, path.text);
    }
    return (kept > 0 ? truncate(path.text, (off_t)kept) : unlink(path.text)) == 0 ||
           error_set(error, "cannot trim %s: %m", path.text);
}

static bool read_and_trim(struct recovery *recovery, struct error *error)
{
    const char *folder = recovery->store->folder.text;
    struct dirent **names;
    int count = scandir(folder, &names, is_segment, alphasort);
    if (count < 0) {
        return errno == ENOENT || error_set(error, "cannot list %s: %m", folder);
    }
    bool sound = true;
    struct position segment;
    for (int i = 0; i < count && sound; i++) {
        sound = segment_parse_name(names[i]->d_name, &segment) && read_segment(recovery, segment, error);
    }
    for (int i = 0; i < count; i++) {
        sound =
            sound && segment_parse_name(names[i]->d_name, &segment) && trim_segment(recovery, segment, error);
        free(names[i]);
    }
    free(names);
    return sound && folder_sync(folder, error);
}

bool store_recover(struct store *store, struct error *error)
{
    struct recovery *recovery = memory_zeroed(sizeof *recovery);
    recovery->store = store;
    struct store_state *state = &recovery->progress.state;
    if (!catalog_synced_state(store->catalog, store->channel, state)) {
        *state = STATE_OF_EMPTY_STORE;
    }
    bool lost_before = position_is_before(state->tail.next, state->acknowledged);
    store->acknowledged = lost_before ? state->acknowledged : state->tail.next;
    if (!matches_segments(recovery, state)) {
        log_line("the catalogue of %s does not match its segments; rebuilding it", store->channel);
        *state = STATE_OF_EMPTY_STORE;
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
    free(recovery);
    return recovered;
}
