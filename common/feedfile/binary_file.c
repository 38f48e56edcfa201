#include "common/feedfile/binary_file.h"

#include <inttypes.h>

#include "common/base/memory.h"
#include "common/channel/frame.h"
#include "common/feedfile/binary_record.h"
#include "common/feedfile/decompress.h"

enum {
    WINDOW_SIZE = 256 * 1024, /* stays in the second-level cache between the read and the copy */
    FILLS_PER_READ = 16,      /* bounds the work of one call */
    SHORT_MESSAGE_SIZE = 64,  /* up to here, one copy of a fixed size beats a copy of the exact size */
};

enum phase { PHASE_JUDGING_HEAD, PHASE_SKIPPING, PHASE_CONVERTING };

struct binary_file {
    struct decompressor *stream;
    struct record_format format;
    enum phase phase;
    uint64_t offset;        /* of the next record */
    uint64_t window_offset; /* of window[0] */
    size_t window_size;
    uint32_t type_sizes[SCHEMA_TYPE_COUNT]; /* UINT32_MAX, which no length equals, for an unknown type */
    uint8_t window[WINDOW_SIZE];
};

/* One call of binary_file_read(). */
struct reading {
    struct binary_file_limits limits;
    uint8_t *frames;
    struct binary_file_batch *batch;
    struct error *problem;
    enum stream_state stream_state;
    struct error stream_problem;
};

struct binary_file *binary_file_open(int fd, const struct schema *schema, uint64_t offset)
{
    struct binary_file *file = memory_zeroed(sizeof *file);
    file->stream = decompressor_open(fd);
    file->format.schema = schema;
    file->offset = offset;
    for (size_t type = 0; type < SCHEMA_TYPE_COUNT; type++) {
        size_t size = schema->types != NULL ? schema->types[type].size : 0;
        file->type_sizes[type] = size != 0 ? (uint32_t)size : UINT32_MAX;
    }
    return file;
}

void binary_file_close(struct binary_file *file)
{
    if (file != NULL) {
        decompressor_close(file->stream);
        free(file);
    }
}

static uint64_t window_end(const struct binary_file *file)
{
    return file->window_offset + file->window_size;
}

static bool stream_has_stopped(const struct reading *reading)
{
    return reading->stream_state != STREAM_MORE;
}

/* The window from `offset` on. */
static struct record_bytes bytes_from(const struct binary_file *file, const struct reading *reading,
                                      uint64_t offset)
{
    return (struct record_bytes){file->window + (offset - file->window_offset), window_end(file) - offset,
                                 stream_has_stopped(reading)};
}

static void drop_window_before(struct binary_file *file, uint64_t offset)
{
    file->window_size = window_end(file) - offset;
    memmove(file->window, file->window + (offset - file->window_offset), file->window_size);
    file->window_offset = offset;
}

static void fill_window(struct binary_file *file, struct reading *reading)
{
    size_t size = 0;
    reading->stream_state =
        decompressor_read(file->stream, file->window + file->window_size, WINDOW_SIZE - file->window_size,
                          &size, &reading->stream_problem);
    file->window_size += size;
}

/* The usual case, with no call and no unpredictable branch: short messages of a known type, or of a schema
 * that takes any bytes. It stops at anything else, and short of the ends of both buffers. */
static void convert_short_records(struct binary_file *file, struct reading *reading)
{
    struct binary_file_batch *batch = reading->batch;
    struct record_bytes bytes = bytes_from(file, reading, file->offset);
    size_t room = reading->limits.capacity - batch->size;
    uint64_t wanted = reading->limits.count - batch->count;
    const struct schema *schema = file->format.schema;
    bool takes_any = schema->validate == NULL && schema->size_of_type == NULL;
    uint8_t *frames = reading->frames + batch->size;
    size_t taken = 0;
    size_t written = 0;
    uint32_t count = 0;
    for (; count < wanted && taken + RECORD_PREFIX_SIZE + SHORT_MESSAGE_SIZE <= bytes.size &&
           written + FRAME_HEADER_SIZE + SHORT_MESSAGE_SIZE <= room;
         count++) {
        const uint8_t *record = bytes.start + taken;
        const uint8_t *message = record + RECORD_PREFIX_SIZE;
        size_t size = record[1];
        if (record[0] != 0 || size > SHORT_MESSAGE_SIZE ||
            !(takes_any || size == file->type_sizes[message[0]])) {
            break;
        }
        frame_put(frames + written, message, SHORT_MESSAGE_SIZE);
        store_be16(frames + written, (uint16_t)(size + 1));
        taken += RECORD_PREFIX_SIZE + size;
        written += FRAME_HEADER_SIZE + size;
    }
    file->offset += taken;
    batch->size += written;
    batch->count += count;
}

/* False if a limit holds the message back. */
static bool add_message(struct binary_file *file, struct reading *reading, const uint8_t *message,
                        size_t size)
{
    struct binary_file_batch *batch = reading->batch;
    const struct schema *schema = file->format.schema;
    if (batch->count == reading->limits.count ||
        batch->size + FRAME_HEADER_SIZE + size > reading->limits.capacity) {
        return false;
    }
    int64_t time_ns = schema->time_of != NULL ? schema->time_of(message, size, 0) : SCHEMA_NO_TIME;
    if (time_ns > reading->limits.through_ns) {
        batch->next_time_ns = time_ns;
        return false;
    }
    frame_put(reading->frames + batch->size, message, size);
    batch->size += FRAME_HEADER_SIZE + size;
    batch->count++;
    file->offset += RECORD_PREFIX_SIZE + size;
    return true;
}

/* Returns the state and the message size of the record at which it stopped: RECORD_WHOLE at a limit. */
static enum record_state convert_window(struct binary_file *file, struct reading *reading, size_t *size)
{
    for (;;) {
        if (reading->limits.through_ns == INT64_MAX) {
            convert_short_records(file, reading);
        }
        struct record_bytes bytes = bytes_from(file, reading, file->offset);
        enum record_state state = record_parse(&file->format, bytes, size, reading->problem);
        if (state != RECORD_WHOLE || !add_message(file, reading, bytes.start + RECORD_PREFIX_SIZE, *size)) {
            return state;
        }
    }
}

static enum binary_file_state report_stream(const struct binary_file *file, struct reading *reading)
{
    error_format(reading->problem, "offset %" PRIu64 ": %s", file->offset, reading->stream_problem.text);
    if (reading->stream_state == STREAM_UNREADABLE) {
        return BINARY_FILE_UNREADABLE;
    }
    return reading->stream_state == STREAM_CUT ? BINARY_FILE_CUT : BINARY_FILE_BAD;
}

static enum binary_file_state report_partial_record(const struct binary_file *file, struct reading *reading,
                                                    size_t message_size)
{
    uint64_t left = window_end(file) - file->offset;
    struct error where;
    if (message_size == 0) {
        error_format(&where, "the file ends inside the length of a message");
    } else {
        error_format(&where, "the file ends %" PRIu64 " bytes into a record of %zu (its length included)",
                     left, RECORD_PREFIX_SIZE + message_size);
    }
    bool has_cause = reading->stream_state == STREAM_CUT;
    error_format(reading->problem, "offset %" PRIu64 ": %s%s%s", file->offset, where.text,
                 has_cause ? "; " : "", has_cause ? reading->stream_problem.text : "");
    return BINARY_FILE_CUT;
}

/* Each phase returns true when it wants more bytes, which it never does once the stream has stopped.
 * Otherwise the next phase has begun, or `state` is the result. */

static bool judge_head(struct binary_file *file, struct reading *reading, enum binary_file_state *state)
{
    if (file->window_size < WINDOW_SIZE && !stream_has_stopped(reading)) {
        return true;
    }
    struct record_bytes head = bytes_from(file, reading, 0);
    if (record_find_format(file->format.schema, head, &file->format, reading->problem)) {
        file->phase = PHASE_SKIPPING;
    } else {
        *state = reading->stream_state == STREAM_DAMAGED ? report_stream(file, reading) : BINARY_FILE_BAD;
    }
    return false;
}

static bool skip_to_offset(struct binary_file *file, struct reading *reading, enum binary_file_state *state)
{
    if (file->offset <= window_end(file)) {
        file->phase = PHASE_CONVERTING;
        return false;
    }
    if (stream_has_stopped(reading)) {
        if (reading->stream_state == STREAM_END) {
            error_format(&reading->stream_problem, "the file has shrunk to %" PRIu64 " bytes",
                         window_end(file));
            reading->stream_state = STREAM_CUT;
        }
        *state = report_stream(file, reading);
        return false;
    }
    file->window_offset = decompressor_seek(file->stream, file->offset) ? file->offset : window_end(file);
    file->window_size = 0;
    return true;
}

static bool convert(struct binary_file *file, struct reading *reading, enum binary_file_state *state)
{
    size_t message_size = 0;
    enum record_state record = convert_window(file, reading, &message_size);
    if (record == RECORD_PARTIAL && !stream_has_stopped(reading)) {
        drop_window_before(file, file->offset);
        return true;
    }
    if (record == RECORD_WHOLE) {
        *state = BINARY_FILE_MORE;
    } else if (reading->stream_state == STREAM_DAMAGED) {
        *state = report_stream(file, reading);
    } else if (record == RECORD_BAD) {
        error_prepend(reading->problem, "offset %" PRIu64, file->offset);
        *state = BINARY_FILE_BAD;
    } else if (record == RECORD_PARTIAL) {
        *state = report_partial_record(file, reading, message_size);
    } else {
        *state = reading->stream_state == STREAM_END ? BINARY_FILE_END : report_stream(file, reading);
    }
    return false;
}

static enum binary_file_state run_phases(struct binary_file *file, struct reading *reading)
{
    enum binary_file_state state = BINARY_FILE_MORE;
    for (int fills = 0; fills < FILLS_PER_READ; fills++) {
        bool wants_bytes = file->phase == PHASE_JUDGING_HEAD && judge_head(file, reading, &state);
        wants_bytes = wants_bytes || (file->phase == PHASE_SKIPPING && skip_to_offset(file, reading, &state));
        wants_bytes = wants_bytes || (file->phase == PHASE_CONVERTING && convert(file, reading, &state));
        if (!wants_bytes) {
            break;
        }
        fill_window(file, reading);
        if (reading->stream_state == STREAM_UNREADABLE) {
            return report_stream(file, reading);
        }
    }
    return state;
}

enum binary_file_state binary_file_read(struct binary_file *file, struct binary_file_limits limits,
                                        uint8_t *frames, struct binary_file_batch *batch,
                                        struct error *problem)
{
    REQUIRE(limits.capacity >= FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE);
    *batch = (struct binary_file_batch){.next_time_ns = SCHEMA_NO_TIME};
    struct reading reading = {.limits = limits, .frames = frames, .batch = batch, .problem = problem};
    enum binary_file_state state = run_phases(file, &reading);
    batch->end_offset = file->offset;
    /* Whatever ended a batch of messages is met again by the next call. */
    return batch->count > 0 ? BINARY_FILE_MORE : state;
}
