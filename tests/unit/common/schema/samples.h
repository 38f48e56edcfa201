/* Messages and files for tests: made up from a seed, or real. */
#pragma once

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/base/random.h"
#include "common/schema/iex.h"
#include "common/schema/itch50.h"
#include "tests/unit/common/config/config_fixture.h"

/* Grows as needed. A NUL always follows its bytes. */
struct sample {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

void sample_add(struct sample *sample, const void *bytes, size_t size);
void sample_add_random(struct sample *sample, size_t size, struct random *random);
void sample_add_record(struct sample *sample, const void *message, size_t size);
void sample_add_frame(struct sample *sample, const void *message, size_t size);
void sample_free(struct sample *sample);

void sample_assert_equal(struct sample a, struct sample b);

enum { SAMPLE_MESSAGE_SIZE = 64 };

/* Random bytes of a known type and its size, which it returns. */
size_t sample_itch_message(uint8_t message[SAMPLE_MESSAGE_SIZE], struct random *random);

/* A BinaryFILE of such messages. */
struct sample sample_itch_file(size_t count, uint64_t seed);

/* A BinaryFILE of random IEX messages of known types, every fifth of which has grown. */
struct sample sample_iex_file(size_t count, uint64_t seed);

/* A file in memory, with these bytes. */
int sample_to_file(struct sample sample);

/* Reads all of the file, and closes it. */
struct sample sample_from_file(int fd);

/* A file under $DFH_TEST_DATA or ../shared/data. Skips the test if it is not there. */
struct sample sample_real(const char *name);
