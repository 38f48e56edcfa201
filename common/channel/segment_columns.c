/* The bytes are: struct counts; the width of each message that is in a table; the table of headers; a table
 * for each width, narrowest first; and the payloads that were left whole. */
#include "common/channel/segment_columns.h"

#include <sys/param.h>

enum { WIDTHS = 256, TILE = 16, SHORT_COPY = 64 };

struct counts {
    uint16_t blocks;
    uint16_t frames[WIDTHS]; /* of each width */
};

/* Where each part starts. They move on as the parts are filled or used up. */
struct places {
    size_t widths;
    size_t headers;
    size_t tables[WIDTHS];
    size_t payloads;
};

typedef uint8_t tile_row __attribute__((vector_size(TILE)));

static struct places places_of(const struct counts *counts)
{
    struct places places = {.widths = sizeof *counts, .headers = sizeof *counts};
    for (size_t width = 0; width < WIDTHS; width++) {
        places.headers += counts->frames[width];
    }
    places.payloads = places.headers + counts->blocks * sizeof(struct block);
    for (size_t width = 0; width < WIDTHS; width++) {
        places.tables[width] = places.payloads;
        places.payloads += counts->frames[width] * width;
    }
    return places;
}

/* Four of these transpose a tile. */
static inline void interleave(tile_row *to, const tile_row *from)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < TILE / 2; i++) {
        tile_row a = from[i];
        tile_row b = from[i + TILE / 2];
        to[2 * i] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        to[2 * i + 1] =
            __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
}

/* Reads and writes up to TILE bytes past the end. The last tile of each band goes first, so that what it
 * spills into the next row is written over. */
static void transpose(uint8_t *to, const uint8_t *from, size_t height, size_t width)
{
    for (size_t left = 0; left < width; left += TILE) {
        for (size_t tiles = howmany(height, TILE); tiles > 0; tiles--) {
            size_t top = (tiles - 1) * TILE;
            tile_row tile[TILE];
            tile_row other[TILE];
#pragma GCC unroll 16
            for (size_t i = 0; i < TILE; i++) {
                memcpy(&tile[i], from + MIN(top + i, height - 1) * width + left, TILE);
            }
            interleave(other, tile);
            interleave(tile, other);
            interleave(other, tile);
            interleave(tile, other);
#pragma GCC unroll 16
            for (size_t i = 0; i < TILE; i++) {
                if (left + i < width) {
                    memcpy(to + (left + i) * height + top, &tile[i], TILE);
                }
            }
        }
    }
}

enum direction { TO_COLUMNS, TO_ROWS };

/* Returns where the table ends. */
static size_t turn_table(struct columns *columns, size_t place, size_t count, size_t width,
                         enum direction direction)
{
    if (direction == TO_COLUMNS) {
        transpose(columns->bytes + place, columns->rows + place, count, width);
    } else {
        transpose(columns->rows + place, columns->bytes + place, width, count);
    }
    return place + count * width;
}

static void turn_tables(struct columns *columns, const struct counts *counts, enum direction direction)
{
    size_t place = places_of(counts).headers;
    place = turn_table(columns, place, counts->blocks, sizeof(struct block), direction);
    for (size_t width = 0; width < WIDTHS; width++) {
        place = turn_table(columns, place, counts->frames[width], width, direction);
    }
}

/* What grows from block to block is kept as a difference. `sign` is -1 to take it, and 1 to undo that. */
static void shift_header(struct block *header, const struct block *previous, uint64_t sign)
{
    header->first_seq += sign * (previous->first_seq + previous->count);
    header->recv_ns = (int64_t)((uint64_t)header->recv_ns + sign * (uint64_t)previous->recv_ns);
    header->time_ns = (int64_t)((uint64_t)header->time_ns + sign * (uint64_t)previous->time_ns);
    header->mark += sign * previous->mark;
}

static bool suits_tables(const struct block *block)
{
    size_t at = 0;
    while (block->kind == BLOCK_MESSAGES && at + FRAME_HEADER_SIZE <= block->size) {
        size_t width = frame_size(block_payload(block) + at);
        if (width < FRAME_HEADER_SIZE || width >= WIDTHS) {
            return false;
        }
        at += width;
    }
    return at == block->size;
}

static struct counts count_run(const uint8_t *run, size_t size)
{
    struct counts counts = {.blocks = 0};
    for (size_t at = 0; at < size; at += block_span((const struct block *)(run + at))) {
        const struct block *block = (const struct block *)(run + at);
        const uint8_t *frame = block_payload(block);
        const uint8_t *end = suits_tables(block) ? frame + block->size : frame;
        for (; frame < end; frame += frame_size(frame)) {
            counts.frames[frame_size(frame)]++;
        }
        counts.blocks++;
    }
    return counts;
}

static void deal_frames(struct columns *columns, struct places *places, const struct block *block)
{
    const uint8_t *end = block_payload(block) + block->size;
    for (const uint8_t *frame = block_payload(block); frame < end; frame += frame_size(frame)) {
        size_t width = frame_size(frame);
        columns->bytes[places->widths++] = (uint8_t)width;
        memcpy(columns->rows + places->tables[width], frame, width);
        places->tables[width] += width;
    }
}

void columns_from_run(struct columns *columns, const uint8_t *run, size_t size)
{
    REQUIRE(size <= COLUMNS_RUN_SIZE);
    struct counts counts = count_run(run, size);
    struct places places = places_of(&counts);
    size_t payloads_start = places.payloads;
    memcpy(columns->bytes, &counts, sizeof counts);
    struct block previous = {.count = 0};
    for (size_t at = 0; at < size; at += block_span(&previous)) {
        const struct block *block = (const struct block *)(run + at);
        bool is_in_tables = suits_tables(block);
        struct block header = *block;
        header.checksum = is_in_tables;
        shift_header(&header, &previous, (uint64_t)-1);
        memcpy(columns->rows + places.headers, &header, sizeof header);
        places.headers += sizeof header;
        if (is_in_tables) {
            deal_frames(columns, &places, block);
        } else {
            memcpy(columns->rows + places.payloads, block_payload(block), block->size);
            places.payloads += block->size;
        }
        previous = *block;
    }
    turn_tables(columns, &counts, TO_COLUMNS);
    memcpy(columns->bytes + payloads_start, columns->rows + payloads_start, places.payloads - payloads_start);
    columns->size = places.payloads;
}

static bool gather_frames(const struct columns *columns, struct places *places, uint8_t *to, size_t size)
{
    const uint8_t *widths = columns->bytes;
    size_t limit = columns->size;
    size_t next = places->widths;
    while (size > 0 && next < limit) {
        size_t width = widths[next++];
        size_t place = places->tables[width];
        if (width > size || place + width > limit) {
            return false;
        }
        /* A copy of fixed length costs no branch that depends on the message. */
        if (width <= SHORT_COPY && size >= SHORT_COPY) {
            memcpy(to, columns->rows + place, SHORT_COPY);
        } else {
            memcpy(to, columns->rows + place, width);
        }
        places->tables[width] = place + width;
        to += width;
        size -= width;
    }
    places->widths = next;
    return size == 0;
}

static bool gather_payload(const struct columns *columns, struct places *places, struct block *block)
{
    uint8_t *payload = (uint8_t *)(block + 1);
    bool is_in_tables = block->checksum != 0;
    block->checksum = 0;
    memset(payload + block->size, 0, block_span(block) - sizeof *block - block->size);
    if (is_in_tables) {
        return gather_frames(columns, places, payload, block->size);
    }
    if (block->size > columns->size - places->payloads) {
        return false;
    }
    memcpy(payload, columns->bytes + places->payloads, block->size);
    places->payloads += block->size;
    return true;
}

bool columns_to_run(struct columns *columns, uint8_t *run, size_t size)
{
    struct counts counts;
    memcpy(&counts, columns->bytes, sizeof counts);
    struct places places = places_of(&counts);
    if (places.payloads > columns->size || columns->size > COLUMNS_CAPACITY - SHORT_COPY) {
        return false;
    }
    turn_tables(columns, &counts, TO_ROWS);
    struct block previous = {.count = 0};
    size_t at = 0;
    for (size_t i = 0; i < counts.blocks; i++) {
        struct block header;
        memcpy(&header, columns->rows + places.headers + i * sizeof header, sizeof header);
        shift_header(&header, &previous, 1);
        if (!block_is_whole(&header, size - at) ||
            !gather_payload(columns, &places, memcpy(run + at, &header, sizeof header))) {
            return false;
        }
        at += block_span(&header);
        previous = header;
    }
    return at == size;
}
