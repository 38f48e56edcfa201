/* Publishes lines to a channel with `source = app`, or prints a channel's messages.
 *
 *   cc example.c -ldfh -o example
 *   printf 'one\ntwo\n' | ./example publish orders
 *   ./example consume orders
 *
 * It finds the configuration as `dfh` does: in $DFH_CONFIG, else ./dfh.conf, else /etc/dfh/dfh.conf. */
#include <dfh.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int fail(void)
{
    fprintf(stderr, "example: %s\n", dfh_error());
    return 1;
}

/* One session, of one message for each line. */
static int publish(const char *channel)
{
    struct dfh_publisher *publisher = dfh_publisher_open(NULL, channel);
    if (publisher == NULL) {
        return fail();
    }
    char *line = NULL;
    size_t capacity = 0;
    int failed = 0;
    for (ssize_t length; !failed && (length = getline(&line, &capacity, stdin)) > 0;) {
        size_t size = (size_t)length - (line[length - 1] == '\n');
        /* A program with many messages at hand would flush once, after the last of them. */
        failed = dfh_publish(publisher, line, size) != 0 || dfh_flush(publisher) != 0;
    }
    free(line);
    failed = failed || dfh_end_session(publisher) != 0 || dfh_sync(publisher) != 0;
    return dfh_publisher_close(publisher) != 0 || failed ? fail() : 0;
}

static int print(void *context, enum dfh_event event, const struct dfh_message *message)
{
    (void)context;
    if (event == DFH_MESSAGE) {
        const unsigned char *bytes = message->data;
        printf("%" PRIu64 " ", message->seq);
        for (size_t i = 0; i < message->size; i++) {
            putchar(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
        }
        putchar('\n');
    } else if (event == DFH_HOLE) {
        fprintf(stderr, "example: %" PRIu64 " messages from number %" PRIu64 " on are lost: %s\n",
                message->count, message->seq, (const char *)message->data);
    }
    return 0;
}

/* The current session, from its first message to its end. */
static int consume(const char *channel)
{
    struct dfh_consumer_options options = {.from = 1};
    struct dfh_consumer *consumer = dfh_consumer_open(NULL, channel, &options);
    if (consumer == NULL) {
        return fail();
    }
    int result = dfh_consume(consumer, print, NULL);
    dfh_consumer_close(consumer);
    return result != 0 ? fail() : 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "publish") == 0) {
        return publish(argv[2]);
    }
    if (argc == 3 && strcmp(argv[1], "consume") == 0) {
        return consume(argv[2]);
    }
    fprintf(stderr, "usage: %s publish|consume CHANNEL\n", argv[0]);
    return 2;
}
