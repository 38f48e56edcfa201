#include "common/schema/itch50.h"

#include "common/channel/frame.h"

/* New types arrive under the same version number, but none has come near this size. */
enum { UNKNOWN_TYPE_MAX_SIZE = 1024 };

/* clang-format off */
#define BIG(name_, offset_, size_, ...) {.name = (name_), .offset = (offset_), .size = (size_), __VA_ARGS__}

#define TEXT(name, offset, size)   BIG(name, offset, size, .kind = FIELD_TEXT)
#define CODE(name, offset)         TEXT(name, offset, 1)
#define SYMBOL(offset)             TEXT("symbol", offset, 8)
#define NUMBER(name, offset, size) BIG(name, offset, size, .kind = FIELD_NUMBER)
#define ID(name, offset)           BIG(name, offset, 8, .kind = FIELD_IDENTIFIER)
#define PRICE(name, offset)        BIG(name, offset, 4, .kind = FIELD_DECIMAL, .places = 4)
#define LONG_PRICE(name, offset)   BIG(name, offset, 8, .kind = FIELD_DECIMAL, .places = 8)
#define TIME(name, offset, size)   BIG(name, offset, size, .kind = FIELD_TIME_OF_DAY)

#define TYPE(letter, size, name, ...)                                             \
    [letter] = {name, size, (const struct field[]){                               \
        TIME("time", ITCH50_TIME_OFFSET, 6), NUMBER("locate", ITCH50_LOCATE_OFFSET, 2), \
        NUMBER("tracking", ITCH50_TRACKING_OFFSET, 2), __VA_ARGS__, {0}}}

#define ORDER     ID("order_ref", 11), CODE("side", 19), NUMBER("shares", 20, 4), SYMBOL(24), PRICE("price", 32)
#define EXECUTION ID("order_ref", 11), NUMBER("shares", 19, 4), ID("match", 23)

static const struct message_type types[SCHEMA_TYPE_COUNT] = {
    TYPE('S', 12, "system_event", CODE("event", 11)),
    TYPE('R', 39, "directory", SYMBOL(11), CODE("market_category", 19), CODE("financial_status", 20),
         NUMBER("round_lot", 21, 4), CODE("round_lots_only", 25), CODE("issue_class", 26),
         TEXT("issue_subtype", 27, 2), CODE("authenticity", 29), CODE("short_sale_threshold", 30),
         CODE("ipo", 31), CODE("luld_tier", 32), CODE("etp", 33), NUMBER("leverage", 34, 4),
         CODE("inverse", 38)),
    TYPE('H', 25, "trading_state", SYMBOL(11), CODE("state", 19), CODE("reserved", 20), TEXT("reason", 21, 4)),
    TYPE('Y', 20, "reg_sho", SYMBOL(11), CODE("action", 19)),
    TYPE('L', 26, "participant", TEXT("mpid", 11, 4), SYMBOL(15), CODE("primary", 23), CODE("mode", 24),
         CODE("state", 25)),
    TYPE('V', 35, "breaker_levels", LONG_PRICE("level_1", 11), LONG_PRICE("level_2", 19),
         LONG_PRICE("level_3", 27)),
    TYPE('W', 12, "breaker_breach", CODE("level", 11)),
    TYPE('K', 28, "ipo_period", SYMBOL(11), NUMBER("release_seconds", 19, 4), CODE("qualifier", 23),
         PRICE("price", 24)),
    TYPE('J', 35, "luld_collar", SYMBOL(11), PRICE("reference_price", 19), PRICE("upper_price", 23),
         PRICE("lower_price", 27), NUMBER("extensions", 31, 4)),
    TYPE('h', 21, "operational_halt", SYMBOL(11), CODE("market", 19), CODE("action", 20)),
    TYPE('A', 36, "add", ORDER),
    TYPE('F', 40, "add_attributed", ORDER, TEXT("mpid", 36, 4)),
    TYPE('E', 31, "execution", EXECUTION),
    TYPE('C', 36, "execution_at_price", EXECUTION, CODE("printable", 31), PRICE("price", 32)),
    TYPE('X', 23, "cancel", ID("order_ref", 11), NUMBER("shares", 19, 4)),
    TYPE('D', 19, "delete", ID("order_ref", 11)),
    TYPE('U', 35, "replace", ID("order_ref", 11), ID("new_order_ref", 19), NUMBER("shares", 27, 4),
         PRICE("price", 31)),
    TYPE('P', 44, "hidden_trade", ORDER, ID("match", 36)),
    TYPE('Q', 40, "cross", NUMBER("shares", 11, 8), SYMBOL(19), PRICE("price", 27), ID("match", 31),
         CODE("cross_type", 39)),
    TYPE('B', 19, "broken_trade", ID("match", 11)),
    TYPE('I', 50, "imbalance", NUMBER("paired_shares", 11, 8), NUMBER("imbalance_shares", 19, 8),
         CODE("direction", 27), SYMBOL(28), PRICE("far_price", 36), PRICE("near_price", 40),
         PRICE("reference_price", 44), CODE("cross_type", 48), CODE("variation", 49)),
    TYPE('N', 20, "retail_interest", SYMBOL(11), CODE("interest", 19)),
    TYPE('O', 48, "direct_listing", SYMBOL(11), CODE("eligible", 19), PRICE("min_price", 20),
         PRICE("max_price", 24), PRICE("near_price", 28), ID("near_time", 32), PRICE("lower_price", 40),
         PRICE("upper_price", 44)),
};
/* clang-format on */

static size_t size_of_type(uint8_t type)
{
    return types[type].size;
}

static bool validate(const uint8_t *message, size_t size, struct error *error)
{
    if (size == 0) {
        return error_set(error, "an ITCH message cannot be empty");
    }
    size_t expected = size_of_type(message[0]);
    if (expected != 0 && size != expected) {
        return error_set(error, "an ITCH message of type %c has %zu bytes, not %zu", message[0], expected,
                         size);
    }
    if (size > UNKNOWN_TYPE_MAX_SIZE) {
        return error_set(error, "a message of unknown type 0x%02x has %zu bytes, above the limit of %d",
                         message[0], size, UNKNOWN_TYPE_MAX_SIZE);
    }
    return true;
}

/* -1 where there is none. */
static inline int64_t time_of_day(const uint8_t *message, size_t size)
{
    if (size == 0 || size != size_of_type(message[0])) {
        return -1;
    }
    /* One load that ends with the time, where load_be48() would take two. */
    return (int64_t)(load_be64(message + ITCH50_TIME_OFFSET - 2) & (UINT64_MAX >> 16));
}

static int64_t on_day(int64_t time_ns, int64_t midnight_ns)
{
    return time_ns < 0 ? SCHEMA_NO_TIME : midnight_ns + time_ns;
}

static int64_t time_of(const uint8_t *message, size_t size, int64_t midnight_ns)
{
    return on_day(time_of_day(message, size), midnight_ns);
}

static int64_t latest_time(const uint8_t *frames, size_t size, int64_t midnight_ns)
{
    int64_t latest_ns = -1;
    for (const uint8_t *frame = frames; frame < frames + size;) {
        /* Each step waits for the length before it. Only a short frame can have a time, and its length
         * is one byte, which needs no swap. */
        if (frame[0] != 0) {
            frame += frame_size(frame);
            continue;
        }
        size_t length = frame[1];
        int64_t time_ns = time_of_day(frame_message(frame), length - 1);
        latest_ns = time_ns > latest_ns ? time_ns : latest_ns;
        frame += length + 2;
    }
    return on_day(latest_ns, midnight_ns);
}

const struct schema itch50_schema = {
    .name = "itch50",
    .zone = "America/New_York",
    .validate = validate,
    .time_of = time_of,
    .latest_time = latest_time,
    .types = types,
    .size_of_type = size_of_type,
};
