/* Baseline: a batched ring in shared memory, with one writer that waits for its slowest reader.
 *
 * A message is a 16-bit length and its bytes. The ring is mapped twice in a row, so nothing is split at the
 * wrap. Each side publishes its position once a batch. */
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/harness/ring_loops.h"

enum {
    RING_SIZE = 64 * 1024 * 1024,
    BATCH_SIZE = 64 * 1024,
    CONTROL_SIZE = 64 * 1024,
    MAX_READERS = 64,
    LINE_PAIR = 128, /* processors fetch cache lines in pairs */
};

struct control {
    alignas(LINE_PAIR) _Atomic uint64_t written_pos;
    alignas(LINE_PAIR) _Atomic bool asleep;
    struct {
        alignas(LINE_PAIR) _Atomic uint64_t pos;
    } readers[MAX_READERS];
};
_Static_assert(sizeof(struct control) <= CONTROL_SIZE, "the control block fits behind the ring");

enum waiting { WAIT_YIELD, WAIT_SPIN, WAIT_SLEEP };

/* One process's view. `batch` is where the byte at `pos` lies. */
struct ring {
    struct control *control;
    uint8_t *bytes;
    uint8_t *batch;
    uint64_t pos;
    uint64_t known_pos; /* the writer's: how far it may write; a reader's: how far it may read */
    uint64_t readers;
    uint64_t index;
    enum waiting waiting;
    int doorbell;
};

/* Apart from the ring and passed by value, so that it stays in registers. */
struct span {
    uint8_t *next;
    uint8_t *end;
};

struct side {
    struct span span;
    struct ring *ring;
};

static void *map(void *at, size_t size, int fd, off_t offset)
{
    int flags = MAP_SHARED | MAP_POPULATE | (at != NULL ? MAP_FIXED : 0);
    void *memory = mmap(at, size, PROT_READ | PROT_WRITE, flags, fd, offset);
    if (memory == MAP_FAILED || memory == NULL) {
        job_fail("cannot map the ring: %m");
    }
    return memory;
}

static struct ring ring_attach(const struct job *job)
{
    int fd = (int)job->memory;
    if (job->consumers > MAX_READERS || job->index >= MAX_READERS) {
        job_fail("a bare ring has at most %d readers", MAX_READERS);
    }
    if (ftruncate(fd, RING_SIZE + CONTROL_SIZE) != 0) {
        job_fail("cannot size the ring: %m");
    }
    struct ring ring = {.readers = job->consumers, .index = job->index, .doorbell = (int)job->doorbell};
    ring.bytes = map(NULL, 2 * (size_t)RING_SIZE, fd, 0);
    map(ring.bytes + RING_SIZE, RING_SIZE, fd, 0);
    ring.control = map(NULL, CONTROL_SIZE, fd, RING_SIZE);
    ring.batch = ring.bytes;
    if (strcmp(job->wait, "spin") == 0) {
        ring.waiting = WAIT_SPIN;
    } else if (strcmp(job->wait, "sleep") == 0) {
        ring.waiting = WAIT_SLEEP;
    }
    return ring;
}

static void advance(struct ring *ring, const uint8_t *next)
{
    ring->pos += (uint64_t)(next - ring->batch);
    ring->batch = ring->bytes + ring->pos % RING_SIZE;
}

static uint64_t slowest_reader_pos(const struct ring *ring)
{
    uint64_t slowest = UINT64_MAX;
    for (uint64_t i = 0; i < ring->readers; i++) {
        uint64_t pos = atomic_load_explicit(&ring->control->readers[i].pos, memory_order_acquire);
        slowest = pos < slowest ? pos : slowest;
    }
    return slowest;
}

static struct span publish_batch(struct ring *ring, const uint8_t *next)
{
    advance(ring, next);
    atomic_store_explicit(&ring->control->written_pos, ring->pos, memory_order_release);
    if (ring->waiting == WAIT_SLEEP && atomic_exchange(&ring->control->asleep, false)) {
        uint64_t one = 1;
        if (write(ring->doorbell, &one, sizeof one) < 0) {
            job_fail("cannot wake the reader: %m");
        }
    }
    while (ring->pos + BATCH_SIZE > ring->known_pos) {
        ring->known_pos = slowest_reader_pos(ring) + RING_SIZE;
        if (ring->pos + BATCH_SIZE > ring->known_pos) {
            sched_yield();
        }
    }
    return (struct span){ring->batch, ring->batch + BATCH_SIZE};
}

/* The exchange pairs with the writer's: either it sees the flag, or the second look here sees its position.
 */
static void sleep_until_written(struct ring *ring)
{
    atomic_exchange(&ring->control->asleep, true);
    uint64_t rings;
    if (atomic_load(&ring->control->written_pos) != ring->pos) {
        atomic_store(&ring->control->asleep, false);
    } else if (read(ring->doorbell, &rings, sizeof rings) < 0) {
        job_fail("cannot wait for the writer: %m");
    }
}

/* The span may end inside a message, which is whole all the same: the writer publishes no part of one. */
static struct span await_batch(struct ring *ring, const uint8_t *next)
{
    advance(ring, next);
    atomic_store_explicit(&ring->control->readers[ring->index].pos, ring->pos, memory_order_release);
    while (ring->known_pos == ring->pos) {
        ring->known_pos = atomic_load_explicit(&ring->control->written_pos, memory_order_acquire);
        if (ring->known_pos == ring->pos && ring->waiting == WAIT_YIELD) {
            sched_yield();
        } else if (ring->known_pos == ring->pos && ring->waiting == WAIT_SLEEP) {
            sleep_until_written(ring);
        }
    }
    uint64_t ready = ring->known_pos - ring->pos;
    return (struct span){ring->batch, ring->batch + (ready < BATCH_SIZE ? ready : BATCH_SIZE)};
}

static inline void flush(void *producer)
{
    struct side *side = producer;
    side->span = publish_batch(side->ring, side->span.next);
}

static inline void add(void *producer, const uint8_t *message, size_t size)
{
    struct side *side = producer;
    uint16_t length = (uint16_t)size;
    if (sizeof length + size > (size_t)(side->span.end - side->span.next)) {
        flush(side);
    }
    memcpy(side->span.next, &length, sizeof length);
    memcpy(side->span.next + sizeof length, message, size);
    side->span.next += sizeof length + size;
}

static inline const uint8_t *take(void *consumer, size_t *size)
{
    struct side *side = consumer;
    if (side->span.next >= side->span.end) {
        side->span = await_batch(side->ring, side->span.next);
    }
    uint16_t length;
    memcpy(&length, side->span.next, sizeof length);
    const uint8_t *message = side->span.next + sizeof length;
    side->span.next += sizeof length + length;
    *size = length;
    return message;
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Writes or reads a bare ring in shared memory.", argc, argv);
    struct ring ring = ring_attach(&job);
    struct side side = {{ring.batch, ring.batch}, &ring};
    if (strcmp(job.role, "producer") == 0) {
        ring_produce(&job, &side, add, flush);
    } else {
        ring_consume(&job, &side, take);
    }
    job_linger();
}
