#include "common/channel/segment_columns.h"
#include "tests/unit/common/channel/feed.h"

static struct columns columns;
static alignas(BLOCK_ALIGNMENT) uint8_t run[COLUMNS_RUN_SIZE];

static void fill(struct random *random, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)bytes)[i] = (uint8_t)random_next(random);
    }
}

/* Blocks with any numbers in their headers. One in eight has a payload that is not frames. */
static size_t make_run(struct random *random, uint32_t most_messages, uint32_t longest_message)
{
    memset(run, 0, sizeof run);
    size_t size = 0;
    while (size + sizeof(struct block) <= sizeof run && (size == 0 || random_below(random, 500) != 0)) {
        struct block *block = (struct block *)(run + size);
        fill(random, block, sizeof *block);
        uint8_t *end = (uint8_t *)(block + 1);
        for (uint32_t i = random_below(random, most_messages + 1); i > 0; i--) {
            uint8_t message[400];
            size_t length = random_below(random, longest_message + 1);
            fill(random, message, length);
            end =
                end + FRAME_HEADER_SIZE + length <= run + sizeof run ? frame_put(end, message, length) : end;
        }
        block->checksum = 0;
        block->size = (uint32_t)(end - block_payload(block));
        block->kind = BLOCK_MESSAGES;
        if (random_below(random, 8) == 0) {
            block->kind += random_below(random, BLOCK_END);
            fill(random, block + 1, block->size);
        }
        size += block_span(block);
    }
    return size;
}

static void any_run_comes_back_as_it_was(void **state)
{
    (void)state;
    static const uint32_t most_messages[] = {0, 3, 40, 100000};
    static const uint32_t longest_messages[] = {0, 1, 20, 70, 252, 253, 400};
    struct random random = {1};
    for (size_t round = 0; round < 10 * COUNT_OF(most_messages) * COUNT_OF(longest_messages); round++) {
        size_t size = make_run(&random, most_messages[round % COUNT_OF(most_messages)],
                               longest_messages[round % COUNT_OF(longest_messages)]);
        columns_from_run(&columns, run, size);
        fill(&random, columns.rows, sizeof columns.rows);
        uint8_t *copy = memory_resize(NULL, 1, size);

        assert_true(columns_to_run(&columns, copy, size));

        assert_memory_equal(copy, run, size);
        free(copy);
    }
}

/* The sanitizers judge what is read and written. */
static void changed_columns_give_whole_blocks_or_are_refused(void **state)
{
    (void)state;
    struct random random = {2};
    int refusals = 0;
    for (int round = 0; round < 400; round++) {
        size_t size = make_run(&random, 20, 100);
        columns_from_run(&columns, run, size);
        fill(&random, columns.bytes + random_below(&random, round % 2 == 0 ? 600 : 8000), 2);
        columns.size -= round % 5 == 0 ? random_below(&random, (uint32_t)columns.size) : 0;
        uint8_t *copy = memory_resize(NULL, 1, size);

        bool is_taken = columns_to_run(&columns, copy, size);

        for (size_t at = 0; is_taken && at < size; at += block_span((struct block *)(copy + at))) {
            assert_true(block_is_whole((struct block *)(copy + at), size - at));
        }
        refusals += !is_taken;
        free(copy);
    }
    assert_true(refusals > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_run_comes_back_as_it_was),
        cmocka_unit_test(changed_columns_give_whole_blocks_or_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
