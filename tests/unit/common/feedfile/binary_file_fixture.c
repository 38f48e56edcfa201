#include "tests/unit/common/feedfile/binary_file_fixture.h"

#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

static void take_batch(struct outcome *outcome, const uint8_t *frames, struct binary_file_batch batch)
{
    const uint8_t *frame = frames;
    for (uint32_t i = 0; i < batch.count; i++, frame += frame_size(frame)) {
        assert_int_equal(frame[2], FRAME_TYPE);
        sample_add_record(&outcome->records, frame_message(frame), frame_message_size(frame));
    }
    assert_ptr_equal(frame, frames + batch.size);
    assert_true(batch.count == 0 || outcome->state == BINARY_FILE_MORE);
    outcome->count += batch.count;
    outcome->end_offset = batch.end_offset;
    outcome->empty_batches += batch.count == 0 && outcome->state == BINARY_FILE_MORE;
}

struct outcome read_to_end(struct binary_file *file, struct binary_file_limits limits)
{
    struct outcome outcome = {.state = BINARY_FILE_MORE};
    uint8_t *frames = memory_zeroed(limits.capacity);
    struct binary_file_batch batch;
    while (outcome.state == BINARY_FILE_MORE) {
        outcome.state = binary_file_read(file, limits, frames, &batch, &outcome.problem);
        assert_true(batch.size <= limits.capacity && batch.count <= limits.count);
        assert_true(outcome.empty_batches < 1000);
        take_batch(&outcome, frames, batch);
    }
    struct error again;
    assert_int_equal(binary_file_read(file, limits, frames, &batch, &again), outcome.state);
    free(frames);
    return outcome;
}

struct outcome read_sample(struct sample content, const char *schema, uint64_t offset)
{
    int fd = sample_to_file(content);
    struct binary_file *file = binary_file_open(fd, schema_find(schema), offset);
    struct outcome outcome = read_to_end(file, NO_LIMITS);
    binary_file_close(file);
    close(fd);
    return outcome;
}

void assert_outcome(struct outcome outcome, struct sample records, enum binary_file_state state,
                    const char *text)
{
    if (outcome.state != state) {
        fail_msg("state %d instead of %d: %s", outcome.state, state, outcome.problem.text);
    }
    if (text != NULL) {
        fixture_assert_contains(outcome.problem.text, text);
    }
    sample_assert_equal(outcome.records, records);
    sample_free(&outcome.records);
}

struct sample sample_slice(struct sample sample, size_t from, size_t to)
{
    return (struct sample){.bytes = sample.bytes + from, .size = to - from};
}

size_t whole_records_within(struct sample records, size_t size)
{
    size_t end = 0;
    while (end + 2 <= size && end + 2 + load_be16(records.bytes + end) <= size) {
        end += 2 + (size_t)load_be16(records.bytes + end);
    }
    return end;
}

void add_gzip(struct sample *file, struct sample content)
{
    gz_header header = {.extra = (Bytef *)"BC\2\0xx",
                        .extra_len = 6,
                        .name = (Bytef *)"day.itch",
                        .comment = (Bytef *)"a comment",
                        .hcrc = 1};
    z_stream zlib = {.next_in = content.bytes, .avail_in = (uInt)content.size};
    assert_int_equal(deflateInit2(&zlib, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflateSetHeader(&zlib, &header), Z_OK);
    zlib.avail_out = (uInt)deflateBound(&zlib, content.size);
    uint8_t *packed = memory_zeroed(zlib.avail_out);
    zlib.next_out = packed;
    assert_int_equal(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    sample_add(file, packed, zlib.total_out);
    deflateEnd(&zlib);
    free(packed);
}

void add_zstd(struct sample *file, struct sample content)
{
    size_t capacity = ZSTD_compressBound(content.size);
    uint8_t *packed = memory_zeroed(capacity);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(zstd, packed, capacity, content.bytes, content.size);
    assert_false(ZSTD_isError(size));
    sample_add(file, packed, size);
    ZSTD_freeCCtx(zstd);
    free(packed);
}
