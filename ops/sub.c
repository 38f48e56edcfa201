/* `dfh sub`. */
#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/control/control.h"
#include "common/listing/listing.h"
#include "common/listing/window.h"
#include "ops/commands.h"

enum { ATTACH_TIMEOUT_MS = 1000 };

/* The session gives the times their date. This finds a misspelt one without waiting for a session. */
static bool check_times(const struct listing_request *request, struct error *error)
{
    struct trading_day today;
    struct window window;
    const char *zone = request->zone != NULL ? request->zone : "UTC";
    return calendar_day(calendar_date_at(clock_wall_ns(), "UTC"), zone, &today, error) &&
           window_init(&window, schema_find("bytes"), today, request->since, request->until, zone, error);
}

static int subscribe(const char *config, const char *channel, const struct listing_request *request)
{
    struct site site;
    struct error error;
    if (!check_times(request, &error) || !config_find_site(config, &site, &error)) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    struct control_message found = control_find_channel(&site, channel, ATTACH_TIMEOUT_MS);
    if (found.type != CONTROL_DONE) {
        return command_fail(found.type == CONTROL_REFUSED ? EXIT_USAGE : EXIT_FAILED, "%s", found.text.text);
    }
    struct attachment *attachment =
        attachment_open(&site, channel, ATTACH_SINGLE, ATTACH_TIMEOUT_MS * NS_PER_MS, &error);
    if (attachment == NULL) {
        return command_fail(EXIT_FAILED, "%s", error.text);
    }
    int exit_code = listing_print(attachment, request);
    attachment_close(attachment);
    return exit_code;
}

int command_sub(int argc, char **argv)
{
    struct listing_request request = LISTING_OF_NEW_MESSAGES;
    struct {
        const char *from, *to, *count, *no_follow, *across_sessions, *format;
    } given = {0};
    const struct command_option options[] = {
        {"from", 0, "N", "start at message number N", &given.from, NULL},
        {"to", 0, "N", "stop after message number N", &given.to, NULL},
        {"since", 0, "TIME", "start at 09:30:00.5, 2019-12-30T14:30:00Z or -5m", &request.since, NULL},
        {"until", 0, "TIME", "stop before the first message that is later", &request.until, NULL},
        {"tz", 0, "ZONE", "the zone of a time of day; default the venue's", &request.zone, NULL},
        {"session", 0, "NAME", "that session, from its start unless told otherwise", &request.session, NULL},
        {"count", 0, "N", "stop after N messages", &given.count, NULL},
        {"no-follow", 0, NULL, "stop at the present", &given.no_follow, NULL},
        {"across-sessions", 0, NULL, "go on into each following session", &given.across_sessions, NULL},
        {"format", 0, "FORMAT", "text (default), jsonl or raw", &given.format, NULL},
        {0},
    };
    const struct command command = {
        "dfh sub CHANNEL",
        "Prints a channel's messages until its session ends. With no start given: new messages only.\n"
        "Exits 3 if some of them cannot be had.",
        options, 1, 1};
    struct command_line line = command_parse(&command, argc, argv);
    request.from_seq =
        command_number("--from", given.from, 0, request.since != NULL || request.session != NULL);
    request.to_seq =
        command_number("--to", given.to, request.from_seq > 0 ? request.from_seq : 1, request.to_seq);
    request.count = command_number("--count", given.count, 0, request.count);
    request.stops_at_present = given.no_follow != NULL;
    request.outlasts_sessions = given.across_sessions != NULL;
    if (request.outlasts_sessions && given.to != NULL) {
        return command_fail(
            EXIT_USAGE, "--to names a number in one session; with --across-sessions use --count or --until");
    }
    struct error error;
    if (given.format != NULL && !printer_parse_format(given.format, &request.format, &error)) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    return subscribe(line.config, line.operands[0], &request);
}
