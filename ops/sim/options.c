#include "ops/sim/options.h"

#include "common/base/command.h"
#include "common/base/memory.h"

/* As a need: any of the options that make it an exchange. */
#define SERVING OPTION_COUNT

static const struct description {
    const char *name;
    const char *value;
    enum sim_option need; /* without which it has no effect */
    const char *help;
} OPTIONS[OPTION_COUNT] = {
    [OPTION_MESSAGES] = {"messages", "N", 0,
                         "exactly this many, such as 30M (default 1M); of --input, the first N"},
    [OPTION_SYMBOLS] = {"symbols", "N", 0, "default: one for 1,000 messages, from 16 to 8,900"},
    [OPTION_SEED] = {"seed", "N", 0, "the same seed gives the same bytes and the same faults (default 1)"},
    [OPTION_OUTPUT] = {"output", "FILE", 0, "write the day here; default, or -: standard output"},
    [OPTION_INPUT] = {"input", "FILE", SERVING,
                      "serve this BinaryFILE (plain, gzip or zstd), not a simulated day"},
    [OPTION_SCHEMA] = {"schema", "NAME", OPTION_INPUT,
                       "what --input holds: itch50 (default), or bytes for anything"},

    [OPTION_MOLD] = {"mold", "ADDR:PORT", 0, "send line A to this host or multicast group"},
    [OPTION_MOLD_B] = {"mold-b", "ADDR:PORT", OPTION_MOLD, "send the same messages here too, as line B"},
    [OPTION_REQUESTS] = {"requests", "ADDR:PORT", OPTION_MOLD,
                         "answer retransmission requests on this local address"},
    [OPTION_INTERFACE] = {"interface", "NAME", OPTION_MOLD,
                          "where multicast leaves, by name or address (default: as routed)"},
    [OPTION_INTERFACE_B] = {"interface-b", "NAME", OPTION_MOLD_B, "another interface for line B"},
    [OPTION_HOPS] = {"hops", "N", OPTION_MOLD, "multicast time to live (default 1: the local network)"},
    [OPTION_PER_PACKET] = {"per-packet", "N|mix", OPTION_MOLD,
                           "messages in a packet (default mix: seeded, 1 to 40, mostly few)"},
    [OPTION_PER_PACKET_B] = {"per-packet-b", "N|mix", OPTION_MOLD_B, "pack line B differently"},

    [OPTION_SOUP] = {"soup", "ADDR:PORT", 0, "accept logins on this local address"},
    [OPTION_USER] = {"user", "NAME", OPTION_SOUP, "the user that a login must give (default: any)"},
    [OPTION_PASSWORD] = {"password", "TEXT", OPTION_SOUP,
                         "the password that a login must give (default: any)"},

    [OPTION_SESSION] = {"session", "NAME", SERVING,
                        "up to 10 characters (default: from --input's name, or today's date)"},
    [OPTION_ALLOW_REMOTE] = {"allow-remote", NULL, SERVING,
                             "serve requests and logins from beyond the attached networks"},
    [OPTION_RATE] = {"rate", "N|max", SERVING, "messages a second, such as 2M (default 10k)"},
    [OPTION_SPEED] = {"speed", "X", SERVING, "follow the messages' own times, X times as fast"},
    [OPTION_FROM] = {"from", "N|TIME", SERVING,
                     "start at this message or time (09:30); earlier ones are history"},
    [OPTION_DELAY] = {"delay", "WAIT", SERVING, "heartbeats before the first message (default 0s)"},
    [OPTION_END_DELAY] = {"end-delay", "WAIT", SERVING,
                          "heartbeats between the last message and the end (default 0s)"},
    [OPTION_LINGER] = {"linger", "WAIT", SERVING, "keep serving after the end of the session (default 10s)"},
    [OPTION_HEARTBEAT] = {"heartbeat", "DURATION", SERVING,
                          "silence after which a heartbeat is sent (default 1s)"},

    [OPTION_LOSS] = {"loss", "SHARE", OPTION_MOLD, "packets lost, on each line independently"},
    [OPTION_LOSS_B] = {"loss-b", "SHARE", OPTION_MOLD_B, "another share for line B"},
    [OPTION_ANSWER_LOSS] = {"answer-loss", "SHARE", OPTION_REQUESTS, "answers to requests that are lost"},
    [OPTION_DUPLICATE] = {"duplicate", "SHARE", OPTION_MOLD, "packets sent twice"},
    [OPTION_REORDER] = {"reorder", "SHARE", OPTION_MOLD, "packets sent 1 to 4 places late"},
    [OPTION_DROP] = {"drop", "LIST", OPTION_MOLD,
                     "lose these messages' packets on every line: 7,100-200,last"},
    [OPTION_OUTAGE] =
        {"outage", "WHAT,WHEN", SERVING,
         "such as a,at=5000,for=2s or, seeded, soup,every=10k,for=1s;\n"
         "                             WHAT is a, b, lines, requests, soup or all; may be repeated"},
};

/* Each stands before that option. The last stands before those that every command has. */
static const char *const HEADINGS[OPTION_COUNT + 1] = {
    [OPTION_MOLD] = "Serving MoldUDP64",
    [OPTION_SOUP] = "Serving SoupBinTCP",
    [OPTION_SESSION] = "Serving either (a WAIT is 500ms, 2s, 1h or forever; SIGUSR1 cuts it short)",
    [OPTION_LOSS] = "Faults (a SHARE is 20% or 0.2)",
    [OPTION_COUNT] = "General",
};

static const char SUMMARY[] =
    "Writes a simulated day of Nasdaq ITCH 5.0 as a BinaryFILE. With --mold or --soup it serves that\n"
    "day, or a file, as an exchange would, and prints \"ready\" once its sockets are bound.\n"
    "Needs no configuration.\n"
    "\n"
    "  dfh sim --messages 1M -o day.itch\n"
    "  dfh sim --input day.itch --soup 127.0.0.1:9001 --rate 100k --linger forever\n"
    "  dfh sim --mold 127.0.0.1:9002 --mold-b 127.0.0.1:9003 --requests 127.0.0.1:9004 --loss 20%";

static struct sim_repeats *repeats_of(struct sim_options *options, enum sim_option option)
{
    if (option == OPTION_DROP) {
        return &options->drops;
    }
    return option == OPTION_OUTAGE ? &options->outages : NULL;
}

static struct command_option entry_for(struct sim_options *options, enum sim_option option)
{
    struct sim_repeats *repeats = repeats_of(options, option);
    return (struct command_option){
        .name = OPTIONS[option].name,
        .letter = option == OPTION_OUTPUT ? 'o' : 0,
        .value = OPTIONS[option].value,
        .help = OPTIONS[option].help,
        .result = repeats != NULL ? repeats->values : &options->given[option],
        .repeat_count = repeats != NULL ? &repeats->count : NULL,
    };
}

void sim_options_parse(struct sim_options *options, int argc, char **argv)
{
    *options = (struct sim_options){
        .drops.values = memory_zeroed((size_t)argc * sizeof(char *)),
        .outages.values = memory_zeroed((size_t)argc * sizeof(char *)),
    };
    struct command_option entries[2 * OPTION_COUNT] = {{0}};
    size_t count = 0;
    for (enum sim_option option = OPTION_NONE + 1; option <= OPTION_COUNT; option++) {
        if (HEADINGS[option] != NULL) {
            entries[count++] = command_heading(HEADINGS[option]);
        }
        if (option < OPTION_COUNT) {
            entries[count++] = entry_for(options, option);
        }
    }
    command_parse(&(struct command){.usage = "dfh sim", .summary = SUMMARY, .options = entries}, argc, argv);
    options->given[OPTION_DROP] = options->drops.values[0];
    options->given[OPTION_OUTAGE] = options->outages.values[0];
}

void sim_options_fini(struct sim_options *options)
{
    free(options->drops.values);
    free(options->outages.values);
}

static bool check_needs(const char *const *given, struct error *error)
{
    bool is_serving = given[OPTION_MOLD] != NULL || given[OPTION_SOUP] != NULL;
    for (enum sim_option option = OPTION_NONE + 1; option < OPTION_COUNT; option++) {
        enum sim_option need = OPTIONS[option].need;
        if (given[option] == NULL || need == OPTION_NONE) {
            continue;
        }
        if (need == SERVING ? !is_serving : given[need] == NULL) {
            return error_set(error, "--%s has no effect without --%s", OPTIONS[option].name,
                             need == SERVING ? "mold or --soup" : OPTIONS[need].name);
        }
    }
    return given[OPTION_ALLOW_REMOTE] == NULL || given[OPTION_REQUESTS] != NULL ||
           given[OPTION_SOUP] != NULL ||
           error_set(error, "--allow-remote has no effect without --requests or --soup");
}

bool sim_options_check(const struct sim_options *options, struct error *error)
{
    static const struct {
        enum sim_option one;
        enum sim_option other;
        const char *reason;
    } conflicts[] = {
        {OPTION_RATE, OPTION_SPEED, "each sets the pace"},
        {OPTION_SYMBOLS, OPTION_INPUT, "a file has its own symbols"},
        {OPTION_OUTPUT, OPTION_MOLD, "write the day first, then serve it with --input"},
        {OPTION_OUTPUT, OPTION_SOUP, "write the day first, then serve it with --input"},
    };
    for (size_t i = 0; i < COUNT_OF(conflicts); i++) {
        if (options->given[conflicts[i].one] != NULL && options->given[conflicts[i].other] != NULL) {
            return error_set(error, "--%s and --%s do not go together: %s", OPTIONS[conflicts[i].one].name,
                             OPTIONS[conflicts[i].other].name, conflicts[i].reason);
        }
    }
    return check_needs(options->given, error);
}

bool sim_option_blame(enum sim_option option, struct error *error)
{
    return error_wrap(error, "--%s", OPTIONS[option].name);
}

bool sim_option_quantity(const struct sim_options *options, enum sim_option option,
                         struct quantity_range range, uint64_t *value, struct error *error)
{
    const char *text = options->given[option];
    return text == NULL || quantity_parse(text, range, value, error) || sim_option_blame(option, error);
}
