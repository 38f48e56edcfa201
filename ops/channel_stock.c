#include "ops/channel_stock.h"

#include <errno.h>
#include <sys/param.h>

#include "common/base/memory.h"
#include "common/channel/expiry.h"
#include "common/channel/segment_folder.h"

static struct segment_scan scan;

static struct stocked_session *add_session(struct stock *stock, struct session session)
{
    stock->sessions = memory_resize(stock->sessions, stock->count + 1, sizeof *stock->sessions);
    stock->sessions[stock->count] = (struct stocked_session){.session = session};
    return &stock->sessions[stock->count++];
}

static void add_expired(struct stock *stock, const struct expiry *expiry)
{
    uint64_t last = tail_session(&expiry->tail);
    for (uint64_t ordinal = last - MIN(last, RING_SESSIONS) + 1; ordinal <= last; ordinal++) {
        struct stocked_session *stocked = add_session(stock, expiry_session(expiry, ordinal));
        stocked->has_ended = ordinal < expiry->tail.next.session;
        stocked->end_seq = stocked->has_ended ? stocked->session.end_seq : expiry->tail.next.seq;
        stocked->first_seq = stocked->end_seq;
    }
}

static struct session read_heading(int fd, uint64_t ordinal)
{
    struct session session = session_unknown(ordinal);
    segment_scan_init(&scan, fd, ordinal, 0, BLOCK_MAX_SPAN);
    const struct block *block = segment_scan_next(&scan);
    if (block != NULL && block->kind == BLOCK_START) {
        memcpy(&session, block_payload(block), sizeof session);
    }
    return session;
}

/* False if there is no block from `offset` on. */
static bool read_to_end(struct stocked_session *stocked, int fd, uint64_t offset)
{
    bool has_any = false;
    segment_scan_init(&scan, fd, stocked->session.ordinal, offset, UINT64_MAX);
    for (const struct block *block; (block = segment_scan_next(&scan)) != NULL; has_any = true) {
        stocked->end_seq = MAX(stocked->end_seq, block->first_seq + block->count);
        stocked->has_ended = block->kind == BLOCK_END;
    }
    return has_any;
}

static void add_segment(struct stock *stock, int fd, struct position start, const struct segment_facts *facts,
                        bool is_last_of_session)
{
    struct stocked_session *stocked = stock->count > 0 ? &stock->sessions[stock->count - 1] : NULL;
    if (stocked == NULL || stocked->session.ordinal != start.session) {
        stocked = add_session(stock, read_heading(fd, start.session));
    }
    if (stocked->segment_count++ == 0) {
        stocked->first_seq = MAX(start.seq, 1);
    }
    stocked->end_seq = MAX(start.seq, 1);
    stocked->size += segment_disk_size(facts->file_size);
    stocked->compacted_count += facts->is_compacted;
    stocked->written_ns = facts->written_ns;
    uint64_t near_end = facts->plain_size - MIN(facts->plain_size, SEGMENT_RUN_SIZE / 2);
    if (is_last_of_session && !read_to_end(stocked, fd, near_end & ~(uint64_t)(BLOCK_ALIGNMENT - 1))) {
        read_to_end(stocked, fd, 0);
    }
}

static bool add_segments(struct stock *stock, const char *folder, const struct expiry *expiry,
                         struct error *error)
{
    struct segment_list list;
    bool added = segment_list(folder, &list, error);
    for (size_t i = 0; added && i < list.count; i++) {
        struct position start = list.starts[i];
        struct segment_facts facts;
        int fd = segment_open(folder, start, &facts, error);
        added = fd >= 0 || errno == ENOENT; /* it has just expired */
        if (fd >= 0 && !expiry_covers(expiry, start)) {
            add_segment(stock, fd, start, &facts,
                        i + 1 == list.count || list.starts[i + 1].session != start.session);
        }
        file_close(&fd);
    }
    segment_scan_fini(&scan);
    free(list.starts);
    return added;
}

bool stock_take(struct stock *stock, const char *folder, struct error *error)
{
    *stock = (struct stock){.count = 0};
    struct expiry expiry;
    if (expiry_read(folder, &expiry, error) == EXPIRY_UNREADABLE) {
        return false;
    }
    add_expired(stock, &expiry);
    if (!add_segments(stock, folder, &expiry, error)) {
        free(stock->sessions);
        return false;
    }
    /* Whatever became of its end, a session is over once the next has started. */
    for (size_t i = 0; i + 1 < stock->count; i++) {
        stock->sessions[i].has_ended = true;
    }
    return true;
}
