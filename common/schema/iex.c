#include "common/schema/iex.h"

#include "common/channel/frame.h"

/* clang-format off */
#define LITTLE(name_, offset_, size_, ...) \
    {.name = (name_), .offset = (offset_), .size = (size_), .is_little_endian = true, __VA_ARGS__}

#define TEXT(name, offset, size)   LITTLE(name, offset, size, .kind = FIELD_TEXT)
#define CODE(name, offset)         TEXT(name, offset, 1)
#define SYMBOL                     TEXT("symbol", 10, 8)
#define NUMBER(name, offset, size) LITTLE(name, offset, size, .kind = FIELD_NUMBER)
#define PRICE(name, offset)        LITTLE(name, offset, 8, .kind = FIELD_SIGNED_DECIMAL, .places = 4)
#define ID(name, offset)           LITTLE(name, offset, 8, .kind = FIELD_IDENTIFIER)
#define TIME(name, offset)         LITTLE(name, offset, 8, .kind = FIELD_INSTANT)
#define SECOND(name, offset)       LITTLE(name, offset, 4, .kind = FIELD_INSTANT_IN_SECONDS)
#define FLAG(name, bit)            LITTLE(name, 1, 1, .kind = FIELD_FLAG, .mask = (bit))
/* The whole byte too, for the bits that have no name yet. */
#define FLAGS(...)                 NUMBER("flags", 1, 1), __VA_ARGS__

#define TYPE(letter, size, name, ...) \
    [letter] = {name, size, (const struct field[]){TIME("time", IEX_TIME_OFFSET), __VA_ARGS__, {0}}}

#define LEVEL SYMBOL, NUMBER("size", 18, 4), PRICE("price", 22)
#define TRADE LEVEL, ID("trade_id", 30),                                                          \
              FLAGS(FLAG("sweep", 0x80), FLAG("extended_hours", 0x40), FLAG("odd_lot", 0x20), \
                    FLAG("trade_through_exempt", 0x10), FLAG("cross", 0x08))

static const struct message_type types[SCHEMA_TYPE_COUNT] = {
    TYPE('S', 10, "system_event", CODE("event", 1)),
    TYPE('D', 31, "directory", SYMBOL, NUMBER("round_lot", 18, 4), PRICE("previous_close", 22),
         NUMBER("luld_tier", 30, 1), FLAGS(FLAG("test", 0x80), FLAG("when_issued", 0x40), FLAG("etp", 0x20))),
    TYPE('H', 22, "trading_state", SYMBOL, CODE("state", 1), TEXT("reason", 18, 4)),
    TYPE('O', 18, "operational_halt", SYMBOL, CODE("state", 1)),
    TYPE('P', 19, "short_sale_test", SYMBOL, CODE("detail", 18), FLAGS(FLAG("in_effect", 0x01))),
    TYPE('I', 18, "retail_interest", SYMBOL, CODE("interest", 1)),
    TYPE('Q', 42, "quote", SYMBOL, PRICE("bid", 22), NUMBER("bid_size", 18, 4), PRICE("ask", 30),
         NUMBER("ask_size", 38, 4), FLAGS(FLAG("unavailable", 0x80), FLAG("extended_hours", 0x40))),
    TYPE('T', 38, "trade", TRADE),
    TYPE('B', 38, "broken_trade", TRADE),
    TYPE('X', 26, "official_price", SYMBOL, CODE("price_type", 1), PRICE("price", 18)),
    TYPE('A', 80, "auction", SYMBOL, CODE("auction_type", 1), NUMBER("paired_shares", 18, 4),
         PRICE("reference_price", 22), PRICE("indicative_price", 30), NUMBER("imbalance_shares", 38, 4),
         CODE("imbalance_side", 42), NUMBER("extensions", 43, 1), SECOND("scheduled_time", 44),
         PRICE("book_price", 48), PRICE("collar_reference_price", 56), PRICE("lower_collar", 64),
         PRICE("upper_collar", 72)),
    TYPE('8', 30, "bid_level", LEVEL, FLAGS(FLAG("event_complete", 0x01))),
    TYPE('5', 30, "ask_level", LEVEL, FLAGS(FLAG("event_complete", 0x01))),
    TYPE('E', 18, "security_event", SYMBOL, CODE("event", 1)),
};
/* clang-format on */

static bool validate(const uint8_t *message, size_t size, struct error *error)
{
    return size == 0 || size >= types[message[0]].size ||
           error_set(error, "an IEX message of type %c has %zu bytes, fewer than %zu", message[0], size,
                     types[message[0]].size);
}

/* 0 where there is none. A time before 1970 or after February 2116 is none, so that sums of times cannot
 * overflow. */
static inline int64_t instant_of(const uint8_t *message, size_t size)
{
    /* The size 0 of an unknown type wraps around. */
    if (size < IEX_HEADER_SIZE || types[message[0]].size - 1 >= size) {
        return 0;
    }
    uint64_t time_ns = load_le64(message + IEX_TIME_OFFSET);
    return time_ns >> 62 == 0 ? (int64_t)time_ns : 0;
}

static int64_t time_of(const uint8_t *message, size_t size, int64_t midnight_ns)
{
    (void)midnight_ns;
    int64_t time_ns = instant_of(message, size);
    return time_ns > 0 ? time_ns : SCHEMA_NO_TIME;
}

static int64_t latest_time(const uint8_t *frames, size_t size, int64_t midnight_ns)
{
    (void)midnight_ns;
    int64_t latest_ns = 0;
    for (const uint8_t *frame = frames; frame < frames + size; frame += frame_size(frame)) {
        int64_t time_ns = instant_of(frame_message(frame), frame_message_size(frame));
        latest_ns = time_ns > latest_ns ? time_ns : latest_ns;
    }
    return latest_ns > 0 ? latest_ns : SCHEMA_NO_TIME;
}

const struct schema iex_schema = {
    .name = "iex",
    .zone = "America/New_York",
    .validate = validate,
    .time_of = time_of,
    .latest_time = latest_time,
    .has_dated_times = true,
    .types = types,
    .messages_may_grow = true,
};
