#include "common/channel/frame.h"
#include "tests/unit/common/schema/samples.h"

static void schemas_are_found_by_name(void **state)
{
    (void)state;
    assert_ptr_equal(schema_find("itch50"), &itch50_schema);
    assert_string_equal(schema_find("bytes")->name, "bytes");
    assert_null(schema_find("ITCH50"));
    assert_null(schema_type_of(schema_find("bytes"), (const uint8_t *)"S0123456789O", 12));
}

static void types_have_the_sizes_of_the_specification(void **state)
{
    (void)state;
    static const uint8_t sizes[SCHEMA_TYPE_COUNT] = {
        ['S'] = 12, ['R'] = 39, ['H'] = 25, ['Y'] = 20, ['L'] = 26, ['V'] = 35, ['W'] = 12, ['K'] = 28,
        ['J'] = 35, ['h'] = 21, ['A'] = 36, ['F'] = 40, ['E'] = 31, ['C'] = 36, ['X'] = 23, ['D'] = 19,
        ['U'] = 35, ['P'] = 44, ['Q'] = 40, ['B'] = 19, ['I'] = 50, ['N'] = 20, ['O'] = 48};
    for (size_t type = 0; type < SCHEMA_TYPE_COUNT; type++) {
        assert_int_equal(itch50_schema.size_of_type((uint8_t)type), sizes[type]);
    }
}

static void fields_cover_each_byte_once_under_distinct_names(void **state)
{
    (void)state;
    for (size_t letter = 0; letter < SCHEMA_TYPE_COUNT; letter++) {
        const struct message_type *type = &itch50_schema.types[letter];
        uint64_t covered = type->size != 0;
        for (const struct field *field = type->fields; field != NULL && field->name != NULL; field++) {
            uint64_t bytes = ((UINT64_C(1) << field->size) - 1) << field->offset;
            assert_int_equal(covered & bytes, 0);
            covered |= bytes;
            assert_ptr_equal(field_find(type, field->name), field);
        }
        assert_int_equal(covered, (UINT64_C(1) << type->size) - 1);
        assert_true(type->size == 0 || (!field_find(type, "seq") && !field_find(type, "type")));
    }
}

static void only_a_wrong_size_is_malformed(void **state)
{
    (void)state;
    uint8_t message[1025] = {'A'};
    struct error error;
    assert_true(itch50_schema.validate(message, 36, &error));
    assert_false(itch50_schema.validate(message, 35, &error));
    assert_string_equal(error.text, "an ITCH message of type A has 36 bytes, not 35");
    assert_false(itch50_schema.validate(message, 37, &error));
    assert_false(itch50_schema.validate(message, 0, &error));
    message[0] = 'a';
    assert_true(itch50_schema.validate(message, 1, &error));
    assert_true(itch50_schema.validate(message, 1024, &error));
    assert_false(itch50_schema.validate(message, 1025, &error));
}

static void the_latest_time_skips_messages_that_have_none(void **state)
{
    (void)state;
    enum { MIDNIGHT_NS = 1000 };
    struct random random = {1};
    for (uint32_t round = 0; round < 2000; round++) {
        struct sample frames = {0};
        sample_add(&frames, "", 0);
        int64_t latest_ns = SCHEMA_NO_TIME;
        for (uint32_t i = 0; i < round % 6; i++) {
            uint8_t message[600] = {0};
            size_t proper_size = sample_itch_message(message, &random);
            size_t sizes[] = {proper_size, proper_size + 256, random_below(&random, 60)};
            size_t size = sizes[random_below(&random, 3)];
            int64_t time_ns = MIDNIGHT_NS + (int64_t)load_be48(message + ITCH50_TIME_OFFSET);
            time_ns = size == proper_size ? time_ns : SCHEMA_NO_TIME;
            assert_int_equal(itch50_schema.time_of(message, size, MIDNIGHT_NS), time_ns);
            latest_ns = time_ns > latest_ns ? time_ns : latest_ns;
            sample_add_frame(&frames, message, size);
        }
        assert_int_equal(itch50_schema.latest_time(frames.bytes, frames.size, MIDNIGHT_NS), latest_ns);
        sample_free(&frames);
    }
}

static void real_symbols_agree_with_the_directory(void **state)
{
    (void)state;
    static const uint8_t *names[UINT16_MAX + 1];
    struct sample day = sample_real("itch/nasdaq_20191230_head.itch");
    size_t named_count = 0;
    for (size_t at = 0; at < day.size; at += 2 + (size_t)load_be16(day.bytes + at)) {
        const uint8_t *message = day.bytes + at + 2;
        const struct message_type *type = schema_type_of(&itch50_schema, message, load_be16(day.bytes + at));
        REQUIRE(type != NULL);
        const struct field *symbol = field_find(type, "symbol");
        uint64_t locate = field_number(field_find(type, "locate"), message);
        if (message[0] == 'R') {
            names[locate] = message + symbol->offset;
        } else if (symbol != NULL) {
            assert_memory_equal(message + symbol->offset, names[locate], symbol->size);
            named_count++;
        }
    }
    assert_int_equal(named_count, 5609 + 36 + 8897 + 215036 + 3 + 8893); /* A, F, H, L, P, Y */
    sample_free(&day);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(schemas_are_found_by_name),
        cmocka_unit_test(types_have_the_sizes_of_the_specification),
        cmocka_unit_test(fields_cover_each_byte_once_under_distinct_names),
        cmocka_unit_test(only_a_wrong_size_is_malformed),
        cmocka_unit_test(the_latest_time_skips_messages_that_have_none),
        cmocka_unit_test(real_symbols_agree_with_the_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
