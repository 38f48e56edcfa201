#include "common/channel/writer.h"

#include <sys/mman.h>

#include "common/base/clock.h"
#include "common/base/text.h"

enum { PREFAULT_SIZE = 256 * 1024 * 1024 };
enum { ROOM_SIZE = BLOCK_MAX_SPAN + WRITER_NOTICES * sizeof(struct notice) };
_Static_assert((int)ROOM_SIZE <= WRITER_MAX_ROOM, "readers know how far a claim can reach");

static void wake(struct writer *writer, uint32_t slot)
{
    __auto_type doorbell = &writer->doorbells[slot];
    uint32_t generation = atomic_load(&writer->readers.region->slots[slot].generation);
    if (doorbell->generation != generation) {
        file_close(&doorbell->fd);
        doorbell->fd = doorbell_open(writer->folder.text, slot);
        doorbell->generation = doorbell->fd >= 0 ? generation : 0;
    }
    doorbell_ring(doorbell->fd);
}

/* The fence pairs with the one that a reader issues between saying that it is asleep and looking at the head
 * once more, and with the one in readers_retire(). */
static void wake_sleepers(struct writer *writer)
{
    struct readers_region *region = writer->readers.region;
    atomic_thread_fence(memory_order_seq_cst);
    uint32_t used = readers_slots_used(&writer->readers);
    for (uint32_t word = 0; word * SLOTS_PER_WORD < used; word++) {
        if (atomic_load_explicit(&region->asleep[word], memory_order_relaxed) == 0) {
            continue;
        }
        for (uint64_t bits = atomic_exchange(&region->asleep[word], 0); bits != 0; bits &= bits - 1) {
            wake(writer, word * SLOTS_PER_WORD + (uint32_t)__builtin_ctzll(bits));
        }
    }
    if (writer->head_pos >= atomic_load(&region->store_wake_pos)) {
        atomic_store(&region->store_wake_pos, NO_POS);
        wake(writer, STORE_SLOT);
    }
    writer->is_cut_off |= readers_are_retired(&writer->readers);
}

static void publish(struct writer *writer, const struct block *block)
{
    struct ring_header *header = writer->ring.header;
    uint64_t pos = writer->head_pos;
    uint64_t end_pos = pos + block_span(block);
    REQUIRE(end_pos <= writer->claimed_pos);
    memcpy(ring_at(&writer->ring, pos), block, sizeof *block);

    int zone_bits = __builtin_ctzll(ring_zone_size(&writer->ring));
    for (uint64_t zone = (pos >> zone_bits) + 1; zone <= end_pos >> zone_bits; zone++) {
        atomic_store_explicit(&header->landmarks[zone % RING_LANDMARKS], end_pos, memory_order_relaxed);
    }
    atomic_store_explicit(&header->head_pos, end_pos, memory_order_release);
    atomic_store_explicit(&header->recent_pos, pos, memory_order_release);
    writer->head_pos = end_pos;
    writer->tail = tail_after(block);
    wake_sleepers(writer);
    /* The next small block then finds its memory at hand. */
    for (size_t ahead = 1; ahead <= SMALL_BLOCK_LINES; ahead++) {
        __builtin_prefetch(ring_at(&writer->ring, end_pos + ahead * CACHE_LINE), 1);
    }
}

void writer_publish_at(struct writer *writer, size_t size, uint64_t count, uint64_t mark, int64_t recv_ns)
{
    REQUIRE(tail_is_in_session(&writer->tail) && size <= BLOCK_MAX_PAYLOAD);
    int64_t time_ns = recv_ns;
    if (writer->schema->latest_time != NULL) {
        time_ns = writer->schema->latest_time(writer_frames(writer), size, writer->session.day.midnight_ns);
    }
    publish(writer, &(struct block){
                        .size = (uint32_t)size,
                        .session = writer->session.ordinal,
                        .kind = BLOCK_MESSAGES,
                        .first_seq = writer->tail.next.seq,
                        .count = count,
                        .recv_ns = recv_ns,
                        .time_ns = time_ns > writer->tail.time_ns ? time_ns : writer->tail.time_ns,
                        .mark = mark,
                    });
}

static void publish_notice(struct writer *writer, struct notice notice, int64_t time_ns, uint64_t mark)
{
    REQUIRE(writer->head_pos + sizeof notice <= writer->claimed_pos);
    notice.block.recv_ns = clock_wall_ns();
    notice.block.time_ns = time_ns;
    notice.block.mark = mark;
    memcpy(writer_frames(writer), notice.text, notice.block.size);
    publish(writer, &notice.block);
}

void writer_start_session(struct writer *writer, const struct session *session, uint64_t mark)
{
    REQUIRE(!tail_is_in_session(&writer->tail));
    writer->session = *session;
    writer->session.ordinal = (uint32_t)writer->tail.next.session;
    writer->session.end_seq = 0;
    text_copy(writer->session.schema, sizeof writer->session.schema, writer->schema->name);

    __auto_type entry = &writer->ring.header->sessions[writer->session.ordinal % RING_SESSIONS];
    atomic_store_explicit(&entry->ordinal, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release); /* pairs with the fence in ring_session() */
    entry->session = writer->session;
    atomic_store_explicit(&entry->ordinal, writer->session.ordinal, memory_order_release);
    publish_notice(writer, notice_start(&writer->session), 0, mark);
}

void writer_declare_hole(struct writer *writer, uint64_t end_seq, uint64_t mark, const char *reason)
{
    REQUIRE(tail_is_in_session(&writer->tail) && end_seq > writer->tail.next.seq);
    publish_notice(writer, notice_hole(writer->tail.next, end_seq, reason), writer->tail.time_ns, mark);
}

static void ask_for_sync(struct writer *writer)
{
    atomic_store(&writer->ring.header->sync_wanted_pos, writer->head_pos);
    wake(writer, STORE_SLOT);
}

void writer_end_session(struct writer *writer, uint64_t mark, const char *note)
{
    REQUIRE(tail_is_in_session(&writer->tail));
    writer->session.end_seq = writer->tail.next.seq;
    writer->ring.header->sessions[writer->session.ordinal % RING_SESSIONS].session.end_seq =
        writer->session.end_seq;
    publish_notice(writer, notice_end(writer->tail.next, note), writer->tail.time_ns, mark);
    ask_for_sync(writer);
}

/* Whether every reader that may hold the writer back has reached `pos`. */
static bool readers_have_reached(struct writer *writer, uint64_t pos)
{
    const struct ring_settings *settings = &writer->ring.header->settings;
    const struct reader_slot *slots = writer->readers.region->slots;
    if (settings->persist && !source_is_udp(settings->source) && atomic_load(&slots[STORE_SLOT].pos) < pos) {
        return false;
    }
    writer->is_ahead = false;
    for (uint32_t slot = STORE_SLOT + 1; slot < readers_slots_used(&writer->readers); slot++) {
        uint64_t reader_pos = atomic_load(&slots[slot].pos);
        if (reader_pos >= pos) {
            writer->is_ahead |=
                reader_pos != NO_POS && reader_pos + writer->ring.capacity / 4 < writer->head_pos;
        } else if (settings->overflow == OVERFLOW_WAIT && region_is_locked(writer->readers.fd, slot)) {
            return false;
        }
    }
    return true;
}

static bool await_readers(struct writer *writer, uint64_t pos, int64_t timeout_ns)
{
    /* Waiting for a little more than is needed saves a wake-up for each zone. */
    uint64_t awaited_pos = pos + writer->ring.capacity / 8;
    uint32_t seen = atomic_load(&writer->readers.region->progress);
    atomic_store(&writer->readers.region->awaited_pos, awaited_pos);
    if (!readers_have_reached(writer, pos) && !readers_are_retired(&writer->readers)) {
        readers_await_progress(&writer->readers, seen, timeout_ns);
    }
    atomic_store(&writer->readers.region->awaited_pos, NO_POS);
    writer->is_cut_off |= readers_are_retired(&writer->readers);
    return readers_have_reached(writer, pos);
}

bool writer_has_room(const struct writer *writer)
{
    return writer->head_pos + ROOM_SIZE <= writer->claimed_pos;
}

bool writer_make_room(struct writer *writer, int64_t timeout_ns)
{
    if (writer_has_room(writer)) {
        return true;
    }
    /* Claims go by whole zones, so that readers seldom find claimed_pos changed. */
    uint64_t zone_size = ring_zone_size(&writer->ring);
    uint64_t claimed_pos = (writer->head_pos + ROOM_SIZE + zone_size - 1) & ~(zone_size - 1);
    uint64_t reused_pos = claimed_pos > writer->ring.capacity ? claimed_pos - writer->ring.capacity : 0;
    if (!readers_have_reached(writer, reused_pos) && !await_readers(writer, reused_pos, timeout_ns)) {
        return false;
    }
    writer->claimed_pos = claimed_pos;
    atomic_store(&writer->ring.header->claimed_pos, claimed_pos);
    atomic_thread_fence(memory_order_seq_cst); /* pairs with the fence in ring_is_intact() */
    return true;
}

bool writer_has_lapped_store(const struct writer *writer)
{
    return writer->ring.header->settings.persist &&
           !ring_is_intact(&writer->ring, atomic_load(&writer->readers.region->slots[STORE_SLOT].pos));
}

bool writer_sync(struct writer *writer, int64_t timeout_ns)
{
    const struct readers_region *region = writer->readers.region;
    uint32_t seen = atomic_load(&region->progress);
    if (atomic_load(&region->synced_pos) < writer->head_pos) {
        ask_for_sync(writer);
        readers_await_progress(&writer->readers, seen, timeout_ns);
    }
    return atomic_load(&region->synced_pos) >= writer->head_pos;
}

void writer_set_stale(struct writer *writer, bool stale)
{
    atomic_store(&writer->ring.header->stale, stale);
    wake_sleepers(writer);
}

bool writer_check(struct writer *writer)
{
    writer->is_cut_off |= readers_are_retired(&writer->readers) ||
                          !ring_is_in(&writer->ring, writer->folder.text) ||
                          !readers_are_in(&writer->readers, writer->folder.text);
    return !writer->is_cut_off;
}

/* An application cannot publish lost messages again, so their numbers must never be used again. */
static void end_broken_session(struct writer *writer)
{
    const struct ring_past *past = &writer->ring.header->past;
    if (!past->may_have_lost || !tail_is_in_session(&writer->tail) || writer->session.source != SOURCE_APP ||
        writer->tail.next.session != past->tail.next.session || !writer_make_room(writer, 0)) {
        return;
    }
    if (past->acknowledged_seq > writer->tail.next.seq) {
        writer_declare_hole(writer, past->acknowledged_seq, 0, "damaged in the store");
    }
    writer_end_session(writer, 0,
                       "its ring was lost, or was replaced under a publisher; any later messages are gone");
}

/* Finishes what a writer that was killed in publish() left undone. */
static void take_over(struct writer *writer)
{
    struct ring_header *header = writer->ring.header;
    writer->head_pos = ring_head(&writer->ring);
    writer->claimed_pos = atomic_load(&header->claimed_pos);
    writer->tail = ring_tail(&writer->ring);
    uint64_t recent_pos = atomic_load(&header->recent_pos);
    uint64_t after_pos = recent_pos + block_span((const struct block *)ring_at(&writer->ring, recent_pos));
    if (after_pos < writer->head_pos) {
        atomic_store(&header->recent_pos, after_pos);
    }
    if (!ring_session(&writer->ring, &writer->tail, tail_session(&writer->tail), &writer->session)) {
        writer->session = (struct session){.ordinal = 0};
    }
    for (uint32_t slot = 0; slot < readers_slots_used(&writer->readers); slot++) {
        wake(writer, slot);
    }
}

bool writer_open(struct writer *writer, const char *folder, struct error *error)
{
    memset(writer, 0, sizeof *writer);
    writer->folder = path_format("%s", folder);
    for (size_t slot = 0; slot < READER_SLOTS; slot++) {
        writer->doorbells[slot].fd = -1;
    }
    if (!ring_open(&writer->ring, folder, true, error)) {
        return false;
    }
    writer->schema = schema_find(writer->ring.header->settings.schema);
    bool opened =
        (writer->schema != NULL || error_set(error, "its schema is unknown to this program")) &&
        (region_lock(writer->ring.fd, RING_WRITER_LOCK) || error_set(error, "it has another writer")) &&
        readers_open(&writer->readers, folder, &writer->ring, true, error) &&
        (writer_check(writer) || error_set(error, "its ring is being replaced"));
    if (!opened) {
        writer_close(writer);
        return false;
    }
    /* Spares the first lap a page fault for every few messages, without making a restart slow. */
    madvise(writer->ring.bytes, writer->ring.capacity < PREFAULT_SIZE ? writer->ring.capacity : PREFAULT_SIZE,
            MADV_POPULATE_WRITE);
    take_over(writer);
    end_broken_session(writer);
    return true;
}

void writer_close(struct writer *writer)
{
    for (size_t slot = 0; slot < READER_SLOTS; slot++) {
        file_close(&writer->doorbells[slot].fd);
    }
    readers_close(&writer->readers);
    ring_close(&writer->ring);
}
