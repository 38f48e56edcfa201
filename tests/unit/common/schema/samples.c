#include "tests/unit/common/schema/samples.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/channel/frame.h"

static uint8_t *extend(struct sample *sample, size_t size)
{
    if (sample->size + size >= sample->capacity) {
        sample->capacity = 2 * sample->capacity + size + 1;
        sample->bytes = memory_resize(sample->bytes, sample->capacity, 1);
    }
    sample->size += size;
    sample->bytes[sample->size] = '\0';
    return sample->bytes + sample->size - size;
}

void sample_add(struct sample *sample, const void *bytes, size_t size)
{
    uint8_t *to = extend(sample, size);
    if (size > 0) {
        memcpy(to, bytes, size);
    }
}

void sample_add_random(struct sample *sample, size_t size, struct random *random)
{
    uint8_t *to = extend(sample, size);
    for (size_t i = 0; i < size; i++) {
        to[i] = (uint8_t)random_next(random);
    }
}

void sample_add_record(struct sample *sample, const void *message, size_t size)
{
    store_be16(extend(sample, 2), (uint16_t)size);
    sample_add(sample, message, size);
}

void sample_add_frame(struct sample *sample, const void *message, size_t size)
{
    frame_put(extend(sample, FRAME_HEADER_SIZE + size), message, size);
}

void sample_free(struct sample *sample)
{
    free(sample->bytes);
    *sample = (struct sample){0};
}

void sample_assert_equal(struct sample a, struct sample b)
{
    assert_int_equal(a.size, b.size);
    assert_true(a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static uint64_t number_of_any_length(struct random *random)
{
    uint32_t shift = random_below(random, 2) == 0 ? 0 : random_below(random, 64);
    return random_next(random) >> shift;
}

size_t sample_itch_message(uint8_t message[SAMPLE_MESSAGE_SIZE], struct random *random)
{
    static const char letters[] = "SRHYLVWKJhAFECXDUPQBINO";
    for (size_t i = 0; i < SAMPLE_MESSAGE_SIZE; i += 8) {
        store_be64(message + i, number_of_any_length(random));
    }
    message[0] = (uint8_t)letters[random_below(random, sizeof letters - 1)];
    return itch50_schema.size_of_type(message[0]);
}

struct sample sample_itch_file(size_t count, uint64_t seed)
{
    struct random random = {seed};
    struct sample file = {0};
    for (size_t i = 0; i < count; i++) {
        uint8_t message[SAMPLE_MESSAGE_SIZE];
        sample_add_record(&file, message, sample_itch_message(message, &random));
    }
    return file;
}

struct sample sample_iex_file(size_t count, uint64_t seed)
{
    static const char letters[] = "SDHOPIQTBXA85E";
    struct random random = {seed};
    struct sample file = {0};
    for (size_t i = 0; i < count; i++) {
        uint8_t message[IEX_TIME_OFFSET + 96];
        message[0] = (uint8_t)letters[random_below(&random, sizeof letters - 1)];
        message[1] = (uint8_t)random_next(&random);
        for (size_t at = IEX_TIME_OFFSET; at < sizeof message; at += 8) {
            store_le64(message + at, number_of_any_length(&random));
        }
        size_t growth = i % 5 == 4 ? 1 + random_below(&random, 16) : 0;
        sample_add_record(&file, message, iex_schema.types[message[0]].size + growth);
    }
    return file;
}

int sample_to_file(struct sample sample)
{
    int fd = memfd_create("sample", MFD_CLOEXEC);
    assert_true(fd >= 0);
    assert_true(file_write_all(fd, sample.bytes, sample.size));
    return fd;
}

struct sample sample_from_file(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    assert_true(size >= 0);
    struct sample sample = {0};
    assert_int_equal(file_read_at(fd, extend(&sample, (size_t)size), (size_t)size, 0), size);
    close(fd);
    return sample;
}

struct sample sample_real(const char *name)
{
    const char *folder = getenv("DFH_TEST_DATA");
    struct path path = path_format("%s/%s", folder != NULL ? folder : "../shared/data", name);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        print_message("skipped: the test data %s is missing\n", path.text);
        skip();
    }
    return sample_from_file(fd);
}
