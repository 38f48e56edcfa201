/* Reads BinaryFILEs to their end, checking the contract of each batch on the way. */
#pragma once

#include "common/channel/frame.h"
#include "common/feedfile/binary_file.h"
#include "tests/unit/common/schema/samples.h"

enum { LEAST_CAPACITY = FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE };

#define NO_LIMITS ((struct binary_file_limits){LEAST_CAPACITY, UINT64_MAX, INT64_MAX})

struct outcome {
    enum binary_file_state state;
    struct sample records; /* what was read, as a BinaryFILE again */
    uint64_t count;
    uint64_t end_offset;
    size_t empty_batches;
    struct error problem;
};

struct outcome read_to_end(struct binary_file *file, struct binary_file_limits limits);
struct outcome read_sample(struct sample content, const char *schema, uint64_t offset);

/* Checks that exactly `records` were read, and that the problem holds `text` unless that is NULL. */
void assert_outcome(struct outcome outcome, struct sample records, enum binary_file_state state,
                    const char *text);

struct sample sample_slice(struct sample sample, size_t from, size_t to);

/* The end of the last whole record within `size` bytes. */
size_t whole_records_within(struct sample records, size_t size);

/* Each adds one gzip member or zstd frame. */
void add_gzip(struct sample *file, struct sample content);
void add_zstd(struct sample *file, struct sample content);
