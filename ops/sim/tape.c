#include "ops/sim/tape.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/command.h"
#include "common/base/files.h"
#include "common/base/memory.h"

/* The index of 300 million messages takes under 5 MB, and one read of ITCH reaches from an entry to the next.
 */
enum { MESSAGES_PER_ENTRY = 512 };

_Static_assert(SIM_READ_SIZE >= FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE, "one read holds any frame");

#define ADVICE "set TMPDIR to another folder"

bool sim_tape_open(struct sim_tape *tape, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    *tape = (struct sim_tape){.fd = -1, .folder = folder != NULL && folder[0] != '\0' ? folder : "/var/tmp"};
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/dfh-sim-XXXXXX", tape->folder);
    tape->fd = mkostemp(path.text, O_CLOEXEC);
    return (tape->fd >= 0 && unlink(path.text) == 0) ||
           error_set(error, "cannot create a temporary file in %s: %m; " ADVICE, tape->folder);
}

void sim_tape_close(struct sim_tape *tape)
{
    file_close(&tape->fd);
    free(tape->index);
}

bool sim_tape_check_room(const struct sim_tape *tape, uint64_t size, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(tape->fd, &disk) != 0 || size <= disk.f_bavail * disk.f_frsize) {
        return true;
    }
    return error_set(error,
                     "the day needs about %" PRIu64 " MB in %s, which has %" PRIu64 " MB free; " ADVICE,
                     size / 1000000, tape->folder, disk.f_bavail * disk.f_frsize / 1000000);
}

static void add_entry(struct sim_tape *tape, uint64_t pos)
{
    size_t entry = tape->count / MESSAGES_PER_ENTRY;
    if (entry == tape->index_capacity) {
        tape->index_capacity = 2 * entry + 1;
        tape->index = memory_resize(tape->index, tape->index_capacity, sizeof *tape->index);
    }
    tape->index[entry] = pos;
}

bool sim_tape_append(struct sim_tape *tape, const uint8_t *frames, size_t size, struct error *error)
{
    if (!file_write_all(tape->fd, frames, size)) {
        return error_set(error, "cannot keep the day in %s: %m; " ADVICE, tape->folder);
    }
    for (size_t at = 0; at < size; at += frame_size(frames + at)) {
        if (tape->count % MESSAGES_PER_ENTRY == 0) {
            add_entry(tape, tape->size + at);
        }
        tape->count++;
    }
    tape->size += size;
    return true;
}

void sim_reader_init(struct sim_reader *reader, const struct sim_tape *tape)
{
    *reader = (struct sim_reader){.tape = tape, .seq = 1};
}

const uint8_t *sim_reader_peek(struct sim_reader *reader)
{
    if (reader->seq > reader->tape->count) {
        return NULL;
    }
    size_t held = reader->end - reader->start;
    if (held < FRAME_HEADER_SIZE || held < frame_size(reader->buffer + reader->start)) {
        ssize_t size = file_read_at(reader->tape->fd, reader->buffer, sizeof reader->buffer, reader->pos);
        if (size <= 0) {
            exit(command_fail(EXIT_FAILED, "cannot read the day back from %s: %m", reader->tape->folder));
        }
        reader->start = 0;
        reader->end = (size_t)size;
    }
    return reader->buffer + reader->start;
}

void sim_reader_seek(struct sim_reader *reader, uint64_t seq)
{
    const struct sim_tape *tape = reader->tape;
    REQUIRE(seq >= 1 && seq <= tape->count + 1);
    uint64_t entry = (seq - 1) / MESSAGES_PER_ENTRY;
    uint64_t entry_seq = seq > tape->count ? seq : entry * MESSAGES_PER_ENTRY + 1;
    if (reader->seq < entry_seq || reader->seq > seq) {
        reader->seq = entry_seq;
        reader->pos = seq > tape->count ? tape->size : tape->index[entry];
        reader->start = reader->end;
    }
    while (reader->seq < seq) {
        sim_reader_peek(reader);
        sim_reader_skip(reader);
    }
}
