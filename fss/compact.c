#include "fss/compact.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zstd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/channel/segment_chunks.h"
#include "fss/appender.h"

enum {
    /* Level 1 saves a twentieth more of an ITCH day, and takes twice as long to decompress. */
    ZSTD_LEVEL = -1,
    /* Much unwritten data would hold up the syncs of the live segments. */
    FLUSH_SIZE = 4 * 1024 * 1024,
};

struct compaction {
    int plain;
    int draft;
    struct segment_facts facts;
    uint64_t file_pos;      /* of the next chunk */
    uint64_t hinted_offset; /* the next that needs a hint */
    ZSTD_CCtx *zstd;
    struct segment_scan scan;
    struct segment_scan draft_scan;
    struct chunk chunk; /* in the making */
    uint64_t run[COLUMNS_RUN_SIZE / sizeof(uint64_t)];
    struct columns columns;
    uint8_t packed[CHUNK_MAX_PACKED];
};

static bool write_at(const struct compaction *compaction, const void *bytes, size_t size, uint64_t file_pos)
{
    return lseek(compaction->draft, (off_t)file_pos, SEEK_SET) >= 0 &&
           file_write_all(compaction->draft, bytes, size);
}

static bool write_hints(struct compaction *compaction)
{
    const struct chunk *chunk = &compaction->chunk;
    for (; compaction->hinted_offset < chunk->offset + chunk->size;
         compaction->hinted_offset += HINT_SPACING) {
        if (!write_at(compaction, &compaction->file_pos, sizeof compaction->file_pos,
                      hint_file_pos(compaction->hinted_offset))) {
            return false;
        }
    }
    return true;
}

static bool write_chunk(struct compaction *compaction)
{
    struct chunk *chunk = &compaction->chunk;
    struct columns *columns = &compaction->columns;
    columns_from_run(columns, (const uint8_t *)compaction->run, chunk->size);
    size_t packed_size = ZSTD_compressCCtx(compaction->zstd, compaction->packed, sizeof compaction->packed,
                                           columns->bytes, columns->size, ZSTD_LEVEL);
    REQUIRE(!ZSTD_isError(packed_size));
    chunk->packed_size = (uint32_t)packed_size;
    uint64_t file_pos = compaction->file_pos;
    chunk_seal(chunk, compaction->packed, file_pos);
    if (!write_hints(compaction) || !write_at(compaction, chunk, sizeof *chunk, file_pos) ||
        !file_write_all(compaction->draft, compaction->packed, packed_size)) {
        return false;
    }
    compaction->file_pos += chunk_span(chunk);
    *chunk = (struct chunk){.offset = chunk->offset + chunk->size};
    return compaction->file_pos / FLUSH_SIZE == file_pos / FLUSH_SIZE || fdatasync(compaction->draft) == 0;
}

static bool write_labels(const struct compaction *compaction)
{
    struct compacted_label label = {COMPACTED_PREAMBLE, compaction->chunk.offset};
    return write_at(compaction, &label, sizeof label, 0) &&
           write_at(compaction, &label, sizeof label, compaction->file_pos);
}

/* Leaves errno set where it fails. */
static enum compact_outcome write_draft(struct compaction *compaction, uint64_t session)
{
    struct chunk *chunk = &compaction->chunk;
    struct segment_scan *scan = &compaction->scan;
    chunk->offset = sizeof(struct segment_preamble);
    compaction->file_pos = hint_file_pos(compaction->facts.plain_size + HINT_SPACING);
    segment_scan_init(scan, compaction->plain, session, 0, UINT64_MAX);
    for (const struct block *block; (block = segment_scan_next(scan)) != NULL;) {
        if (scan->block_offset != chunk->offset + chunk->size) {
            return COMPACT_FOUND_DAMAGE;
        }
        if (chunk->size + block_span(block) > COLUMNS_RUN_SIZE && !write_chunk(compaction)) {
            return COMPACT_FAILED;
        }
        memcpy((uint8_t *)compaction->run + chunk->size, block, block_span(block));
        chunk->size += block_span(block);
    }
    errno = scan->reader.failure;
    if (errno != 0) {
        return COMPACT_FAILED;
    }
    /* Less than a page may be padding. */
    if (chunk->size == 0 || chunk->offset + chunk->size + DISK_PAGE_SIZE <= compaction->facts.plain_size) {
        return COMPACT_FOUND_DAMAGE;
    }
    chunk->is_last = true;
    return write_chunk(compaction) && write_labels(compaction) ? COMPACT_DONE : COMPACT_FAILED;
}

/* The only other copy is about to go. */
static bool reads_back(struct compaction *compaction, uint64_t session)
{
    segment_scan_init(&compaction->scan, compaction->plain, session, 0, UINT64_MAX);
    segment_scan_init(&compaction->draft_scan, compaction->draft, session, 0, UINT64_MAX);
    for (;;) {
        const struct block *block = segment_scan_next(&compaction->scan);
        const struct block *copy = segment_scan_next(&compaction->draft_scan);
        if (block == NULL || copy == NULL) {
            return block == copy && compaction->scan.reader.failure == 0;
        }
        size_t skipped = sizeof block->checksum;
        if (compaction->scan.block_offset != compaction->draft_scan.block_offset ||
            copy->size != block->size ||
            memcmp((const uint8_t *)block + skipped, (const uint8_t *)copy + skipped,
                   sizeof *block + block->size - skipped) != 0) {
            return false;
        }
    }
}

static enum compact_outcome compact(struct compaction *compaction, uint64_t session, struct error *error)
{
    /* fss writes past the page cache, so only the disk itself is proof of damage. */
    posix_fadvise(compaction->plain, 0, 0, POSIX_FADV_DONTNEED);
    enum compact_outcome outcome = write_draft(compaction, session);
    if (outcome == COMPACT_FOUND_DAMAGE) {
        error_format(error, "it is damaged");
        return outcome;
    }
    /* The time of the last write is a segment's age. */
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, clock_timespec(compaction->facts.written_ns)};
    if (outcome == COMPACT_FAILED || futimens(compaction->draft, times) != 0 ||
        fsync(compaction->draft) != 0) {
        error_format(error, "%m");
        return COMPACT_FAILED;
    }
    if (!reads_back(compaction, session)) {
        error_format(error, "what was written does not read back");
        return COMPACT_FAILED;
    }
    posix_fadvise(compaction->draft, 0, 0, POSIX_FADV_DONTNEED);
    return COMPACT_DONE;
}

enum compact_outcome compact_segment(const char *path, int draft, struct error *error)
{
    struct compaction *compaction = memory_zeroed(sizeof *compaction);
    compaction->draft = draft;
    compaction->plain = open(path, O_RDONLY | O_CLOEXEC);
    enum compact_outcome outcome = COMPACT_FAILED;
    struct position start;
    if (compaction->plain < 0 || !segment_examine(compaction->plain, &compaction->facts)) {
        error_format(error, "%m");
    } else if (!segment_parse_name(basename(path), &start)) {
        error_format(error, "it is not a segment");
    } else {
        compaction->zstd = ZSTD_createCCtx();
        REQUIRE(compaction->zstd != NULL);
        outcome = compact(compaction, start.session, error);
    }
    if (outcome != COMPACT_DONE) {
        error_prepend(error, "cannot compact %s", path);
    }
    ZSTD_freeCCtx(compaction->zstd);
    segment_scan_fini(&compaction->scan);
    segment_scan_fini(&compaction->draft_scan);
    file_close(&compaction->plain);
    free(compaction);
    return outcome;
}

int compact_main(const char *path)
{
    log_open("fss");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){.sched_priority = 0});
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0));
    struct error error;
    enum compact_outcome outcome = compact_segment(path, STDIN_FILENO, &error);
    if (outcome != COMPACT_DONE) {
        log_line("%s", error.text);
    }
    return outcome;
}
