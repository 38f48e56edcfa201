#include <fcntl.h>
#include <unistd.h>

#include "common/channel/segment.h"
#include "rax/agent.h"
#include "tests/unit/common/channel/feed.h"

/* A start, five blocks of ten messages, and an end. */
enum { BLOCKS = 7, END_SEQ = 51 };

static uint64_t offsets[BLOCKS + 1];
static struct path path;

struct answer {
    enum agent_outcome outcome;
    struct control_message reply;
    bool has_segment;
};

static int make_segment(void)
{
    feed_open(STORED, 1);
    feed_start("day");
    while (feed.count < BLOCKS - 1) {
        feed_messages(10, 100);
    }
    feed_end();
    path = segment_path(feed.folder.text, position_of(1, 0));
    int fd = open(path.text, O_RDWR | O_CREAT, FILE_MODE);
    feed_write_segment(fd, 0, BLOCKS, offsets);
    return fd;
}

static struct answer ask_within(uint64_t seq, uint64_t end_offset)
{
    struct location location = {feed_session(1), {1, seq}, 0, offsets[0], end_offset, END_SEQ};
    struct answer answer;
    int fd;
    answer.outcome = agent_answer(feed.folder.text, &location, &answer.reply, &fd);
    assert_int_equal(strstr(answer.reply.text.text, path.text) != NULL, answer.outcome != AGENT_ANSWERED);
    answer.has_segment = fd >= 0;
    assert_true(fd < 0 || file_is_at(fd, path.text));
    file_close(&fd);
    return answer;
}

static struct answer ask(uint64_t seq)
{
    return ask_within(seq, UINT64_MAX);
}

static void assert_range(struct answer answer, uint64_t seq, uint64_t end_offset)
{
    assert_int_equal(answer.outcome, AGENT_ANSWERED);
    assert_int_equal(answer.reply.type, CONTROL_RANGE);
    assert_true(answer.has_segment);
    assert_position(answer.reply.range.from, position_of(1, seq));
    assert_int_equal(answer.reply.range.offset, offsets[feed_find(position_of(1, seq))]);
    assert_int_equal(answer.reply.range.end_offset, end_offset);
}

static void assert_loss(uint64_t seq, enum block_kind kind, struct position end)
{
    struct answer answer = ask(seq);
    assert_int_equal(answer.outcome, AGENT_FOUND_DAMAGE);
    assert_int_equal(answer.reply.type, CONTROL_NOTICE);
    assert_false(answer.has_segment);
    assert_int_equal(answer.reply.notice.block.kind, kind);
    assert_position(block_start(&answer.reply.notice.block), position_of(1, seq));
    assert_position(block_end(&answer.reply.notice.block), end);
}

static void a_range_starts_with_the_block_that_holds_the_number(void **state)
{
    (void)state;
    close(make_segment());
    for (uint64_t seq = 1; seq <= END_SEQ; seq++) {
        assert_range(ask(seq), seq, offsets[BLOCKS]);
    }
}

static void a_range_stops_where_the_store_has_finished_writing(void **state)
{
    (void)state;
    close(make_segment());
    assert_range(ask_within(15, offsets[4]), 15, offsets[4]);
}

static void damage_is_a_hole_up_to_the_next_sound_block(void **state)
{
    (void)state;
    int fd = make_segment();
    flip_byte(fd, offsets[2] + offsetof(struct block, size));
    flip_byte(fd, offsets[3] + 500);
    close(fd);

    assert_range(ask(10), 10, offsets[BLOCKS]);
    assert_loss(11, BLOCK_HOLE, position_of(1, 31));
    assert_loss(30, BLOCK_HOLE, position_of(1, 31));
    assert_range(ask(31), 31, offsets[BLOCKS]);
}

static void a_cut_segment_is_a_hole_and_then_the_end(void **state)
{
    (void)state;
    int fd = make_segment();
    assert_int_equal(ftruncate(fd, (off_t)offsets[4] + 100), 0);
    close(fd);

    assert_range(ask(30), 30, offsets[4] + 100);
    assert_loss(31, BLOCK_HOLE, position_of(1, END_SEQ));
    assert_loss(END_SEQ, BLOCK_END, position_of(2, 0));
}

static void a_missing_segment_still_has_a_start_and_an_end(void **state)
{
    (void)state;
    close(make_segment());
    unlink(path.text);

    struct answer start = ask(0);
    assert_int_equal(start.reply.type, CONTROL_NOTICE);
    assert_string_equal(start.reply.notice.session.name, "day");
    assert_int_equal(start.reply.notice.session.end_seq, END_SEQ);
    assert_loss(1, BLOCK_HOLE, position_of(1, END_SEQ));
    assert_loss(END_SEQ, BLOCK_END, position_of(2, 0));
}

static void a_segment_that_cannot_be_opened_is_no_proof_of_loss(void **state)
{
    (void)state;
    close(make_segment());
    unlink(path.text);
    assert_int_equal(symlink(path.text, path.text), 0);

    struct answer answer = ask(5);

    assert_int_equal(answer.outcome, AGENT_FAILED);
    assert_int_equal(answer.reply.type, CONTROL_LATER);
    assert_false(answer.has_segment);
    fixture_assert_contains(answer.reply.text.text, "symbolic links");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(a_range_starts_with_the_block_that_holds_the_number),
        FEED_TEST(a_range_stops_where_the_store_has_finished_writing),
        FEED_TEST(damage_is_a_hole_up_to_the_next_sound_block),
        FEED_TEST(a_cut_segment_is_a_hole_and_then_the_end),
        FEED_TEST(a_missing_segment_still_has_a_start_and_an_end),
        FEED_TEST(a_segment_that_cannot_be_opened_is_no_proof_of_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
