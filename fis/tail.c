/* `dfh tail`. */
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/config/layout.h"
#include "common/listing/listing.h"
#include "fis/commands.h"

enum { DEFAULT_LINES = 10, ATTACH_TIMEOUT_NS = 500 * NS_PER_MS };

/* The last `lines` messages of the current session, as far as the ring holds them. */
static uint64_t first_seq_of(const struct ring *ring, uint64_t lines)
{
    struct tail tail = ring_tail(ring);
    struct session session;
    if (!ring_session(ring, &tail, tail_session(&tail), &session)) {
        return 1;
    }
    uint64_t end_seq = session.end_seq != 0 ? session.end_seq : tail.next.seq;
    uint64_t first_seq = end_seq > lines ? end_seq - lines : 1;
    struct position oldest = ring_oldest(ring, RING_ZONES);
    if (position_is_before((struct position){session.ordinal, first_seq}, oldest)) {
        return oldest.session == session.ordinal ? oldest.seq : end_seq;
    }
    return first_seq;
}

static int explain_absence(const struct site *site, const char *channel, const struct error *error)
{
    if (access(layout_channels(site).text, F_OK) != 0) {
        return command_fail(EXIT_FAILED, "dfh is not running: cannot open %s: %m",
                            layout_channels(site).text);
    }
    if (!config_name_is_valid(channel) || access(layout_channel(site, channel).text, F_OK) != 0) {
        return command_fail(EXIT_USAGE, "there is no channel %s", channel);
    }
    return command_fail(EXIT_FAILED, "%s", error->text);
}

int command_tail(int argc, char **argv)
{
    struct {
        const char *lines, *count, *no_follow, *format;
    } given = {0};
    const struct command_option options[] = {
        {"lines", 'n', "N", "start with the last N messages; default 10", &given.lines, NULL},
        {"count", 0, "N", "stop after N messages", &given.count, NULL},
        {"no-follow", 0, NULL, "stop at the present", &given.no_follow, NULL},
        {"format", 0, "FORMAT", "text (default), jsonl or raw", &given.format, NULL},
        {0},
    };
    const struct command command = {
        "dfh tail CHANNEL",
        "Prints a channel's latest messages and follows it, session after session. It reads the ring alone\n"
        "and holds nothing back, so it reports a hole when it falls a ring behind.",
        options, 1, 1};
    struct command_line line = command_parse(&command, argc, argv);
    uint64_t lines = command_number("--lines", given.lines, 0, DEFAULT_LINES);
    struct listing_request request = LISTING_OF_NEW_MESSAGES;
    request.count = command_number("--count", given.count, 0, request.count);
    request.stops_at_present = given.no_follow != NULL;
    request.outlasts_sessions = given.no_follow == NULL;
    struct site site;
    struct error error;
    if ((given.format != NULL && !printer_parse_format(given.format, &request.format, &error)) ||
        !config_find_site(line.config, &site, &error)) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    const char *channel = line.operands[0];
    struct attachment *attachment =
        attachment_open(&site, channel, ATTACH_MONITOR, ATTACH_TIMEOUT_NS, &error);
    if (attachment == NULL) {
        return explain_absence(&site, channel, &error);
    }
    request.from_seq = first_seq_of(&attachment->ring, lines);
    int exit_code = listing_print(attachment, &request);
    attachment_close(attachment);
    return exit_code;
}
