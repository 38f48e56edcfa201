/* consumer CONFIG CHANNEL STYLE FROM SPIN_NS [SESSION]
 *
 * Reads one session through libdfh in the given style. Prints "open", then a line for each event:
 * "message SEQ HEX", "hole SEQ COUNT", "state SEQ stale|live" or "end SEQ SESSION". */
#include <dfh.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum dfh_event pull_function(struct dfh_consumer *consumer, struct dfh_message *message,
                                     int timeout_ms);

static int print_event(void *consumer, enum dfh_event event, const struct dfh_message *message)
{
    if (event == DFH_MESSAGE) {
        printf("message %" PRIu64 " ", message->seq);
        const uint8_t *bytes = message->data;
        for (size_t i = 0; i < message->size; i++) {
            putchar_unlocked("0123456789abcdef"[bytes[i] >> 4]);
            putchar_unlocked("0123456789abcdef"[bytes[i] & 15]);
        }
        putchar('\n');
    } else if (event == DFH_HOLE) {
        printf("hole %" PRIu64 " %" PRIu64 "\n", message->seq, message->count);
    } else if (event == DFH_STALE || event == DFH_LIVE) {
        printf("state %" PRIu64 " %s\n", message->seq, event == DFH_STALE ? "stale" : "live");
    } else {
        printf("end %" PRIu64 " %s\n", message->seq, dfh_session(consumer));
    }
    return 0;
}

static int print_block(void *consumer, enum dfh_event event, const struct dfh_message *block)
{
    if (event != DFH_MESSAGE) {
        return print_event(consumer, event, block);
    }
    struct dfh_message rest = *block;
    struct dfh_message message;
    while (dfh_block_next(&rest, &message)) {
        print_event(consumer, DFH_MESSAGE, &message);
    }
    return 0;
}

static int pull(struct dfh_consumer *consumer, pull_function *next, dfh_callback *print, int timeout_ms)
{
    enum dfh_event event = DFH_TIMEOUT;
    while (event != DFH_END_OF_SESSION) {
        struct dfh_message message;
        event = next(consumer, &message, timeout_ms);
        if (event == DFH_FAILED) {
            return -1;
        }
        if (event != DFH_TIMEOUT) {
            print(consumer, event, &message);
        }
    }
    return 0;
}

static int consume(struct dfh_consumer *consumer, const char *style)
{
    if (strcmp(style, "pull") == 0) {
        return pull(consumer, dfh_next, print_event, DFH_FOREVER);
    }
    if (strcmp(style, "pull_with_timeout") == 0) {
        return pull(consumer, dfh_next, print_event, 1);
    }
    if (strcmp(style, "pull_blocks") == 0) {
        return pull(consumer, dfh_next_block, print_block, DFH_FOREVER);
    }
    if (strcmp(style, "callback") == 0) {
        return dfh_consume(consumer, print_event, consumer);
    }
    if (strcmp(style, "callback_blocks") == 0) {
        return dfh_consume_blocks(consumer, print_block, consumer);
    }
    errx(2, "no such style: %s", style);
}

int main(int argc, char **argv)
{
    if (argc < 6) {
        errx(2, "usage: consumer CONFIG CHANNEL STYLE FROM SPIN_NS [SESSION]");
    }
    struct dfh_consumer_options options = {
        .session = argv[6], .from = strtoull(argv[4], NULL, 10), .spin_ns = strtoll(argv[5], NULL, 10)};
    struct dfh_consumer *consumer = dfh_consumer_open(argv[1], argv[2], &options);
    if (consumer == NULL) {
        errx(1, "%s", dfh_error());
    }
    setlinebuf(stdout);
    puts("open");
    int result = consume(consumer, argv[3]);
    if (result != 0) {
        warnx("%s", dfh_error());
    }
    dfh_consumer_close(consumer);
    return result == 0 ? 0 : 1;
}
