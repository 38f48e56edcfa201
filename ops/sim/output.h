/* Builds ITCH messages field by field and hands them on as BinaryFILE records, up to an exact number. */
#pragma once

#include "common/base/bytes.h"
#include "common/schema/itch50.h"
#include "ops/sim/day.h"

enum { SIM_WRITE_SIZE = 256 * 1024, SIM_RECORD_MAX_SIZE = 64 };

struct sim_output {
    sim_sink *sink;
    void *context;
    bool has_failed;
    uint64_t messages_left; /* 0 also after a failed write; further messages are dropped */
    uint64_t time_ns;       /* of the next message, since midnight */
    size_t size;
    uint8_t buffer[SIM_WRITE_SIZE + SIM_RECORD_MAX_SIZE];
};

static inline void sim_output_flush(struct sim_output *output)
{
    if (!output->has_failed && !output->sink(output->context, output->buffer, output->size)) {
        output->has_failed = true;
        output->messages_left = 0;
    }
    output->size = 0;
}

/* Each of these returns where the next field goes. */

static inline uint8_t *sim_begin(struct sim_output *output, char type, uint32_t locate)
{
    uint8_t *message = output->buffer + output->size + 2;
    message[0] = (uint8_t)type;
    store_be16(message + ITCH50_LOCATE_OFFSET, (uint16_t)locate);
    store_be64(message + ITCH50_TRACKING_OFFSET, output->time_ns); /* tracking number 0, then the time */
    return message + ITCH50_TIME_OFFSET + 6;
}

static inline uint8_t *sim_put_text(uint8_t *to, const char *text, size_t size)
{
    memcpy(to, text, size);
    return to + size;
}

static inline uint8_t *sim_put_code(uint8_t *to, char code)
{
    return sim_put_text(to, &code, 1);
}

static inline uint8_t *sim_put_32(uint8_t *to, uint32_t value)
{
    store_be32(to, value);
    return to + sizeof value;
}

static inline uint8_t *sim_put_64(uint8_t *to, uint64_t value)
{
    store_be64(to, value);
    return to + sizeof value;
}

static inline void sim_end(struct sim_output *output, const uint8_t *end)
{
    if (output->messages_left == 0) {
        return;
    }
    uint8_t *record = output->buffer + output->size;
    store_be16(record, (uint16_t)(end - record - 2));
    output->size = (size_t)(end - output->buffer);
    output->messages_left--;
    output->time_ns++;
    if (output->size >= SIM_WRITE_SIZE) {
        sim_output_flush(output);
    }
}
