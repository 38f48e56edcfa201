/* The whole day as frames in a temporary file that has no name, with a sparse index in memory.
 * It is filled before anything is served, and only read after that. */
#pragma once

#include "common/base/error.h"
#include "common/channel/frame.h"

struct sim_tape {
    int fd;
    const char *folder;
    uint64_t count;
    uint64_t size;
    uint64_t *index;
    size_t index_capacity;
};

/* In $TMPDIR, or else /var/tmp, since /tmp is often held in memory. Call sim_tape_close() either way. */
bool sim_tape_open(struct sim_tape *tape, struct error *error);
void sim_tape_close(struct sim_tape *tape);

bool sim_tape_check_room(const struct sim_tape *tape, uint64_t size, struct error *error);
bool sim_tape_append(struct sim_tape *tape, const uint8_t *frames, size_t size, struct error *error);

enum { SIM_READ_SIZE = 64 * 1024 };

/* A place on the tape. A failure to read our own file ends the process. */
struct sim_reader {
    const struct sim_tape *tape;
    uint64_t seq; /* of the next message; count + 1 at the end */
    uint64_t pos;
    size_t start; /* the bytes from `pos` on are buffer[start] to buffer[end] */
    size_t end;
    uint8_t buffer[SIM_READ_SIZE];
};

void sim_reader_init(struct sim_reader *reader, const struct sim_tape *tape);
void sim_reader_seek(struct sim_reader *reader, uint64_t seq);

/* The next frame, valid until the reader moves; NULL at the end. */
const uint8_t *sim_reader_peek(struct sim_reader *reader);

/* Moves past the frame that was peeked at. */
static inline void sim_reader_skip(struct sim_reader *reader)
{
    size_t size = frame_size(reader->buffer + reader->start);
    reader->start += size;
    reader->pos += size;
    reader->seq++;
}
