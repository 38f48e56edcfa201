#include "slr/capture_flows.h"

#include <inttypes.h>
#include <stdio.h>

enum { SURVEYED_RECORDS = 100 * 1000, LISTED_FLOWS = 6 };

struct survey {
    struct {
        union endpoint to;
        struct packet first; /* without its records */
    } flows[LISTED_FLOWS];
    size_t flow_count;
    bool has_more;
    uint64_t snapped_count;
};

static void note_flow(struct survey *survey, const struct datagram *datagram, const struct packet *packet)
{
    for (size_t i = 0; i < survey->flow_count; i++) {
        if (endpoint_equal(&survey->flows[i].to, &datagram->to)) {
            return;
        }
    }
    survey->has_more = survey->flow_count == LISTED_FLOWS;
    if (!survey->has_more) {
        survey->flows[survey->flow_count].to = datagram->to;
        survey->flows[survey->flow_count++].first = *packet;
    }
}

static const char *dialect_name(const struct packet *packet)
{
    return packet->dialect == DIALECT_MOLD ? "MoldUDP64" : "IEX-TP";
}

static void list_flows(const struct survey *survey, const char *what, struct error *problem)
{
    error_format(problem, "%s", what);
    for (size_t i = 0; i < survey->flow_count; i++) {
        const struct packet *first = &survey->flows[i].first;
        struct error so_far = *problem;
        error_format(problem, "%s%s %s (%s, session %s)%s", so_far.text, i > 0 ? "," : "",
                     endpoint_print(&survey->flows[i].to).text, dialect_name(first), first->upstream.name,
                     survey->has_more && i + 1 == survey->flow_count ? " and more" : "");
    }
}

static bool is_wanted(const struct flows *flows, const union endpoint *to)
{
    bool is_chosen = false;
    for (unsigned line = 0; line < flows->count; line++) {
        is_chosen |= endpoint_equal(&flows->lines[line], to);
    }
    return is_chosen || !flows->are_chosen;
}

static void explain_absence(const struct survey *survey, enum capture_state state, struct error *problem)
{
    if (survey->flow_count > 0) {
        list_flows(survey, "it holds no packet of the chosen flow, only", problem);
    } else if (survey->snapped_count > 0) {
        error_format(problem,
                     "its snap length has cut %" PRIu64 " packets short, and no whole one is of a feed",
                     survey->snapped_count);
    } else if (state == CAPTURE_END) {
        error_format(problem, "it holds no MoldUDP64 or IEX-TP packet");
    }
}

enum flows_outcome flows_find(struct flows *flows, int fd, const struct channel_config *config,
                              struct error *problem)
{
    *flows = (struct flows){.are_chosen = config->udp.lines.count > 0};
    for (; flows->count < config->udp.lines.count; flows->count++) {
        if (!endpoint_resolve(&config->udp.lines.items[flows->count], &flows->lines[flows->count], problem)) {
            return FLOWS_REFUSED;
        }
    }
    struct survey survey = {.flow_count = 0};
    struct packet wanted = {.seq = 0};
    struct capture *capture = capture_open(fd, 0);
    enum capture_state state = CAPTURE_MORE;
    uint64_t enough = flows->are_chosen ? 0 : SURVEYED_RECORDS;
    for (uint64_t records = 0; !capture_has_ended(state) && (wanted.seq == 0 || records < enough);
         records++) {
        struct datagram datagram;
        struct packet packet;
        state = capture_next(capture, &datagram, problem);
        survey.snapped_count += state == CAPTURE_SNAPPED;
        if (state == CAPTURE_DATAGRAM && flows_read_packet(&datagram, &packet)) {
            note_flow(&survey, &datagram, &packet);
            wanted = is_wanted(flows, &datagram.to) ? packet : wanted;
        }
    }
    capture_close(capture);
    if (state == CAPTURE_UNREADABLE) {
        return FLOWS_UNREADABLE;
    }
    if (wanted.seq == 0) {
        explain_absence(&survey, state, problem);
    } else if (!flows->are_chosen && survey.flow_count > 1) {
        list_flows(&survey,
                   "it holds several flows; set flow to one of them, or to two lines of one feed:", problem);
    } else if (wanted.dialect == DIALECT_IEXTP && strcmp(config->schema->name, "itch50") == 0) {
        error_format(problem, "it holds IEX-TP, which carries no ITCH; write schema = iex");
    } else {
        if (!flows->are_chosen) {
            flows->lines[flows->count++] = survey.flows[0].to;
        }
        return FLOWS_FOUND;
    }
    return FLOWS_REFUSED;
}

void flows_describe_other(const struct datagram *datagram, const struct packet *packet, struct error *problem)
{
    error_format(problem,
                 "the capture also holds %s (%s, session %s), which is left out; the key flow chooses",
                 endpoint_print(&datagram->to).text, dialect_name(packet), packet->upstream.name);
}
