#include "common/channel/readers.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/clock.h"

static struct path readers_path(const char *folder)
{
    return path_format("%s/readers", folder);
}

static struct path doorbell_path(const char *folder, uint32_t slot)
{
    return path_format("%s/bell-%u", folder, slot);
}

bool readers_create(const char *folder, struct identity ring, struct position synced, struct error *error)
{
    struct readers_region region = {
        .ring = ring,
        .slots_used = STORE_SLOT + 1,
        .store_wake_pos = NO_POS,
        .awaited_pos = NO_POS,
        .synced = {synced.session, synced.seq},
    };
    struct path path = readers_path(folder);
    int fd = region_draft(path.text, sizeof region, &region, sizeof region, error);
    bool created = fd >= 0 && region_publish(path.text, error);
    file_close(&fd);
    return created;
}

static bool map(struct readers *readers, int fd, const struct ring *ring, bool writable, struct error *error)
{
    *readers = (struct readers){fd, region_map(fd, sizeof *readers->region, writable, error)};
    if (readers->region == NULL) {
        file_close(&readers->fd);
        return error_wrap(error, "the readers' region");
    }
    if (!identity_equal(readers->region->ring, ring->header->identity)) {
        readers_close(readers);
        return error_set(error, "the ring is being replaced");
    }
    return true;
}

bool readers_open(struct readers *readers, const char *folder, const struct ring *ring, bool writable,
                  struct error *error)
{
    struct path path = readers_path(folder);
    int fd = open(path.text, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (fd < 0) {
        return error_set(error, "cannot open %s: %m", path.text);
    }
    return map(readers, fd, ring, writable, error);
}

bool readers_adopt(struct readers *readers, int fd, const struct ring *ring, struct error *error)
{
    return map(readers, fd, ring, true, error);
}

void readers_close(struct readers *readers)
{
    if (readers->region != NULL) {
        munmap(readers->region, sizeof *readers->region);
        readers->region = NULL;
        file_close(&readers->fd);
    }
}

bool readers_are_in(const struct readers *readers, const char *folder)
{
    return file_is_at(readers->fd, readers_path(folder).text);
}

static bool take_free_slot(const struct readers *readers, int fd, uint32_t *slot, struct error *error)
{
    for (*slot = STORE_SLOT + 1; *slot < READER_SLOTS; (*slot)++) {
        if (region_lock(fd, *slot)) {
            atomic_store(&readers->region->slots[*slot].pos, NO_POS);
            if (*slot >= readers_slots_used(readers)) {
                atomic_store(&readers->region->slots_used, *slot + 1);
            }
            return true;
        }
    }
    return error_set(error, "it has %d consumers already, which is the limit", READER_SLOTS - 1);
}

int readers_admit(const struct readers *readers, const char *folder, uint32_t *slot, struct error *error)
{
    struct path path = readers_path(folder);
    int fd = open(path.text, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        error_format(error, "cannot open %s: %m", path.text);
    } else if (!take_free_slot(readers, fd, slot, error) || !doorbell_create(readers, folder, *slot, error)) {
        file_close(&fd);
    }
    return fd;
}

static void report_progress(const struct readers *readers)
{
    atomic_fetch_add(&readers->region->progress, 1);
    syscall(SYS_futex, &readers->region->progress, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void readers_await_progress(const struct readers *readers, uint32_t seen, int64_t timeout_ns)
{
    struct timespec timeout = clock_timespec(timeout_ns);
    syscall(SYS_futex, &readers->region->progress, FUTEX_WAIT, seen, &timeout, NULL, 0);
}

/* The store pairs with the writer's fence between publishing a block and reading `retired`: either the caller
 * goes on to see the block, or the writer sees the flag. */
void readers_retire(const struct readers *readers, const char *folder)
{
    atomic_store(&readers->region->retired, 1);
    atomic_thread_fence(memory_order_seq_cst);
    report_progress(readers);
    for (uint32_t slot = 0; slot < readers_slots_used(readers); slot++) {
        int doorbell = doorbell_open(folder, slot);
        doorbell_ring(doorbell);
        file_close(&doorbell);
    }
}

/* The exchange pairs with the writer's store to awaited_pos, after which it reads the positions again. */
void readers_advance(const struct readers *readers, uint32_t slot, uint64_t pos)
{
    uint64_t before = atomic_exchange(&readers->region->slots[slot].pos, pos);
    uint64_t awaited = atomic_load(&readers->region->awaited_pos);
    if (before < awaited && pos >= awaited) {
        report_progress(readers);
    }
}

void shared_position_set(struct shared_position *shared, struct position position)
{
    /* In this order no reader pairs one session with another's number. */
    if (atomic_load(&shared->session) != position.session) {
        atomic_store(&shared->seq, 0);
        atomic_store(&shared->session, position.session);
    }
    atomic_store(&shared->seq, position.seq);
}

struct position shared_position_get(const struct shared_position *shared)
{
    struct position position;
    do {
        position.session = atomic_load(&shared->session);
        position.seq = atomic_load(&shared->seq);
    } while (position.session != atomic_load(&shared->session));
    return position;
}

void readers_set_synced(const struct readers *readers, uint64_t pos, struct position position)
{
    shared_position_set(&readers->region->synced, position);
    atomic_store(&readers->region->synced_pos, pos);
    report_progress(readers);
}

struct position readers_synced(const struct readers *readers)
{
    return shared_position_get(&readers->region->synced);
}

bool doorbell_create(const struct readers *readers, const char *folder, uint32_t slot, struct error *error)
{
    struct path path = doorbell_path(folder, slot);
    unlink(path.text);
    if (mkfifo(path.text, FILE_MODE) != 0) {
        return error_set(error, "cannot create %s: %m", path.text);
    }
    atomic_fetch_add(&readers->region->slots[slot].generation, 1);
    return true;
}

/* Open for both, so that neither end ever finds the other missing: no SIGPIPE and no end of file. */
int doorbell_open(const char *folder, uint32_t slot)
{
    return open(doorbell_path(folder, slot).text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

bool doorbell_is_in(int fd, const char *folder, uint32_t slot)
{
    return file_is_at(fd, doorbell_path(folder, slot).text);
}

/* A full FIFO is ringing already, and a reader without a doorbell is woken by its timer. */
void doorbell_ring(int fd)
{
    ssize_t written = write(fd, "", 1);
    (void)written;
}

void doorbell_drain(int fd)
{
    char rings[256];
    ssize_t got = read(fd, rings, sizeof rings);
    (void)got;
}
