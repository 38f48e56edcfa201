#include "tests/unit/slr/receiver_fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

static struct daemon slr;
struct receiver receiver;

void receiver_fixture_start(const struct channel_config *config)
{
    static const struct counter_label labels[] = {SLR_COUNTERS(COUNTER_LABEL)};
    struct error error;
    slr.site = feed.site;
    receiver = (struct receiver){.daemon = &slr, .config = config};
    assert_true(folder_create(layout_monitors(&feed.site).text, &error));
    assert_true(monitor_open(&slr.monitor, &feed.site, "slr", 0, labels, COUNT_OF(labels), &error));
    assert_true(writer_open(&receiver.writer, feed.folder.text, &error));
}

void receiver_fixture_stop(void)
{
    if (receiver.writer.ring.header != NULL) {
        writer_close(&receiver.writer);
        munmap(slr.monitor.region, sizeof *slr.monitor.region);
        file_close(&slr.monitor.fd);
    }
}

void assert_channel(const char *expected)
{
    char story[256] = "";
    FILE *stream = fmemopen(story, sizeof story, "w");
    const struct ring *ring = &receiver.writer.ring;
    for (uint64_t pos = 0; pos < ring_head(ring);) {
        const struct block *block = (const struct block *)ring_at(ring, pos);
        const uint8_t *payload = block_payload(block);
        if (block->kind == BLOCK_START) {
            fprintf(stream, "%s:", ((const struct session *)payload)->name);
        } else if (block->kind == BLOCK_HOLE) {
            fprintf(stream, "(%" PRIu64 "-%" PRIu64 ")", block->first_seq, block_end(block).seq - 1);
        } else if (block->kind == BLOCK_END) {
            fputc(payload[0] == '\0' ? '$' : '!', stream);
        }
        for (uint64_t i = 0; block->kind == BLOCK_MESSAGES && i < block->count; i++) {
            fputc(*frame_message(payload), stream);
            payload += frame_size(payload);
        }
        pos += block_span(block);
    }
    fclose(stream);
    assert_string_equal(story, expected);
}
