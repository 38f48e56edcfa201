/* publisher CONFIG CHANNEL
 *
 * Makes one libdfh call for each line "COMMAND FILE" of standard input, where FILE holds the call's messages
 * as a BinaryFILE. Answers the opening and each line with "ok NEXT_SEQ" or "error TEXT". */
#include <dfh.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_BATCH_SIZE = 64 << 20, MAX_BATCH_COUNT = 1 << 20 };

static uint8_t batch_bytes[MAX_BATCH_SIZE];
static struct dfh_bytes batch[MAX_BATCH_COUNT];

static size_t load_batch(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        err(1, "%s", path);
    }
    size_t size = fread(batch_bytes, 1, sizeof batch_bytes, file);
    fclose(file);
    size_t count = 0;
    for (size_t offset = 0; offset < size; count++) {
        if (count == MAX_BATCH_COUNT || size == sizeof batch_bytes) {
            errx(1, "%s is too large", path);
        }
        size_t length = (size_t)batch_bytes[offset] << 8 | batch_bytes[offset + 1];
        batch[count] = (struct dfh_bytes){batch_bytes + offset + 2, length};
        offset += 2 + length;
    }
    return count;
}

static int publish_each(struct dfh_publisher *publisher, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (dfh_publish(publisher, batch[i].data, batch[i].size) != 0) {
            return -1;
        }
    }
    return 0;
}

static int call(struct dfh_publisher *publisher, const char *command, size_t count)
{
    if (strcmp(command, "publish") == 0) {
        return publish_each(publisher, count);
    }
    if (strcmp(command, "publish_block") == 0) {
        return dfh_publish_block(publisher, batch, count);
    }
    if (strcmp(command, "flush") == 0) {
        return dfh_flush(publisher);
    }
    if (strcmp(command, "sync") == 0) {
        return dfh_sync(publisher);
    }
    if (strcmp(command, "end_session") == 0) {
        return dfh_end_session(publisher);
    }
    errx(2, "no such command: %s", command);
}

static void answer(const struct dfh_publisher *publisher, int result)
{
    if (result == 0) {
        printf("ok %" PRIu64 "\n", dfh_next_seq(publisher));
    } else {
        printf("error %s\n", dfh_error());
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        errx(2, "usage: publisher CONFIG CHANNEL");
    }
    struct dfh_publisher *publisher = dfh_publisher_open(argv[1], argv[2]);
    answer(publisher, publisher != NULL ? 0 : -1);
    if (publisher == NULL) {
        return 1;
    }
    char command[32];
    char path[8192];
    while (scanf("%31s %8191[^\n]", command, path) == 2) {
        answer(publisher, call(publisher, command, load_batch(path)));
    }
    if (dfh_publisher_close(publisher) != 0) {
        errx(1, "%s", dfh_error());
    }
    return 0;
}
