#include "common/feedfile/decompress.h"

#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <sys/stat.h>
#include <zstd.h>

#include "common/base/bytes.h"
#include "common/base/files.h"
#include "common/base/memory.h"

enum { INPUT_SIZE = 128 * 1024 };

enum packing { PACKING_NOT_KNOWN_YET, PACKING_PLAIN, PACKING_GZIP, PACKING_ZSTD };
enum gzip_place { GZIP_BETWEEN_MEMBERS, GZIP_IN_HEADER, GZIP_IN_BODY };

struct gzip_decoder {
    enum gzip_place place;
    struct isal_gzip_header header; /* ours, because ISA-L forgets its own between two pieces of input */
    struct inflate_state inflate;
};

struct output {
    uint8_t *bytes;
    size_t capacity;
    size_t size;
};

struct decompressor {
    int fd;
    enum packing packing;
    uint64_t file_pos;  /* of the next read */
    bool may_end;       /* between two gzip members or zstd frames */
    const char *damage; /* once set, nothing more is decoded */
    ZSTD_DCtx *zstd;
    struct gzip_decoder gzip;
    size_t input_used;
    size_t input_size;
    uint8_t input[INPUT_SIZE];
};

struct decompressor *decompressor_open(int fd)
{
    struct decompressor *stream = memory_zeroed(sizeof *stream);
    stream->fd = fd;
    return stream;
}

void decompressor_close(struct decompressor *stream)
{
    ZSTD_freeDCtx(stream->zstd);
    free(stream);
}

bool decompressor_seek(struct decompressor *stream, uint64_t offset)
{
    if (stream->packing != PACKING_PLAIN) {
        return false;
    }
    stream->file_pos = offset;
    return true;
}

static enum stream_state unreadable(struct error *problem)
{
    error_format(problem, "cannot read the file: %m");
    return STREAM_UNREADABLE;
}

static enum stream_state read_file(struct decompressor *stream, uint8_t *bytes, size_t capacity, size_t *size,
                                   struct error *problem)
{
    ssize_t got = file_read_at(stream->fd, bytes, capacity, stream->file_pos);
    if (got > 0) {
        *size = (size_t)got;
        stream->file_pos += *size;
        return STREAM_MORE;
    }
    struct stat status;
    if (got < 0 || fstat(stream->fd, &status) != 0) {
        return unreadable(problem);
    }
    if ((uint64_t)status.st_size < stream->file_pos) {
        error_format(problem, "the file has shrunk to %jd bytes", (intmax_t)status.st_size);
        return STREAM_CUT;
    }
    return STREAM_END;
}

/* RFC 1952 section 2.3 and RFC 8878 section 3.1. pzstd begins its files with a skippable frame. */
static enum packing packing_of(const uint8_t magic[4])
{
    uint32_t word = load_le32(magic);
    if (word == ZSTD_MAGICNUMBER || (word & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        return PACKING_ZSTD;
    }
    bool has_reserved_flags = magic[3] >= 0x20;
    return memcmp(magic, "\x1f\x8b\x08", 3) == 0 && !has_reserved_flags ? PACKING_GZIP : PACKING_PLAIN;
}

static bool find_packing(struct decompressor *stream)
{
    uint8_t magic[4] = {0};
    if (file_read_at(stream->fd, magic, sizeof magic, 0) < 0) {
        return false;
    }
    stream->packing = packing_of(magic);
    if (stream->packing == PACKING_ZSTD) {
        stream->zstd = ZSTD_createDCtx();
        REQUIRE(stream->zstd != NULL);
        /* Large days are often packed with --long, whose windows the default limit refuses. */
        int widest = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, widest);
    }
    return true;
}

/* False if the input holds no further member. Like gzip itself, it passes over padding of zeros. */
static bool begin_gzip_member(struct decompressor *stream)
{
    while (stream->input_used < stream->input_size && stream->input[stream->input_used] == 0) {
        stream->input_used++;
    }
    if (stream->input_used == stream->input_size) {
        return false;
    }
    if (stream->input[stream->input_used] != 0x1f) {
        stream->damage = "other data follows its end";
        return false;
    }
    isal_gzip_header_init(&stream->gzip.header);
    isal_inflate_init(&stream->gzip.inflate);
    stream->gzip.inflate.crc_flag = ISAL_GZIP_NO_HDR_VER;
    stream->gzip.place = GZIP_IN_HEADER;
    return true;
}

static const char *gzip_damage(int result)
{
    switch (result) {
    case ISAL_INCORRECT_CHECKSUM:
        return "its checksum is wrong, so what was read from it may be wrong too";
    case ISAL_INVALID_WRAPPER:
    case ISAL_UNSUPPORTED_METHOD:
        return "a member's header is not valid";
    default:
        return result < 0 ? "a block cannot be decoded" : NULL;
    }
}

static void decode_gzip(struct decompressor *stream, struct output *output)
{
    struct gzip_decoder *gzip = &stream->gzip;
    if (gzip->place == GZIP_BETWEEN_MEMBERS && !begin_gzip_member(stream)) {
        return;
    }
    struct inflate_state *inflate = &gzip->inflate;
    inflate->next_in = stream->input + stream->input_used;
    inflate->avail_in = (uint32_t)(stream->input_size - stream->input_used);
    inflate->next_out = output->bytes + output->size;
    inflate->avail_out = (uint32_t)(output->capacity - output->size);
    int result = ISAL_DECOMP_OK;
    if (gzip->place == GZIP_IN_HEADER) {
        result = isal_read_gzip_header(inflate, &gzip->header);
    }
    if (result == ISAL_DECOMP_OK) {
        result = isal_inflate(inflate);
        gzip->place = inflate->block_state == ISAL_BLOCK_FINISH ? GZIP_BETWEEN_MEMBERS : GZIP_IN_BODY;
    }
    stream->damage = gzip_damage(result);
    stream->may_end = gzip->place == GZIP_BETWEEN_MEMBERS;
    stream->input_used = stream->input_size - inflate->avail_in;
    output->size = output->capacity - inflate->avail_out;
}

static void decode_zstd(struct decompressor *stream, struct output *output)
{
    if (stream->may_end && stream->input_used == stream->input_size) {
        return;
    }
    ZSTD_inBuffer in = {stream->input, stream->input_size, stream->input_used};
    ZSTD_outBuffer out = {output->bytes, output->capacity, output->size};
    size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
    stream->damage = ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
    stream->may_end = result == 0;
    stream->input_used = in.pos;
    output->size = out.pos;
}

/* Runs at least once, since a decoder may hold output when its input is used up. */
static void decode_input(struct decompressor *stream, struct output *output)
{
    while (stream->damage == NULL) {
        if (stream->packing == PACKING_GZIP) {
            decode_gzip(stream, output);
        } else {
            decode_zstd(stream, output);
        }
        if (stream->input_used == stream->input_size || output->size == output->capacity) {
            return;
        }
    }
}

static enum stream_state read_compressed(struct decompressor *stream, struct output *output,
                                         struct error *problem)
{
    const char *name = stream->packing == PACKING_GZIP ? "gzip" : "zstd";
    decode_input(stream, output);
    if (output->size > 0) {
        return STREAM_MORE;
    }
    if (stream->damage != NULL) {
        uint64_t pos = stream->file_pos - (stream->input_size - stream->input_used);
        error_format(problem, "the %s stream is damaged near byte %" PRIu64 " of the file: %s", name, pos,
                     stream->damage);
        return STREAM_DAMAGED;
    }
    stream->input_used = 0;
    stream->input_size = 0;
    enum stream_state state = read_file(stream, stream->input, INPUT_SIZE, &stream->input_size, problem);
    if (state == STREAM_END && !stream->may_end) {
        error_format(problem, "the %s stream stops early, at byte %" PRIu64 " of the file", name,
                     stream->file_pos);
        return STREAM_CUT;
    }
    return state;
}

enum stream_state decompressor_read(struct decompressor *stream, uint8_t *bytes, size_t capacity,
                                    size_t *size, struct error *problem)
{
    REQUIRE(capacity > 0 && capacity <= UINT32_MAX);
    *size = 0;
    if (stream->packing == PACKING_NOT_KNOWN_YET && !find_packing(stream)) {
        return unreadable(problem);
    }
    if (stream->packing == PACKING_PLAIN) {
        return read_file(stream, bytes, capacity, size, problem);
    }
    struct output output = {bytes, capacity, 0};
    enum stream_state state = read_compressed(stream, &output, problem);
    *size = output.size;
    return state;
}
