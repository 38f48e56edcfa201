/* History is in no hurry, and the live feed may need the servers, so it asks for one packet at a time. */
#include "slr/refill.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/channel/segment.h"
#include "common/channel/segment_loss.h"
#include "common/config/config.h"
#include "slr/line.h"
#include "slr/sequencer/packet.h"
#include "slr/witness.h"

enum { ASKED_MESSAGES = 512, FIRST_PATIENCE_MS = 10, LAST_PATIENCE_MS = 1280 };

static struct {
    const struct channel_config *config;
    struct session session;
    union endpoint servers[ADDRESS_LIST_LIMIT];
    struct line lines[ADDRESS_LIST_LIMIT];
    size_t server; /* the last that answered */
    uint64_t room;
    uint64_t offset; /* in the draft */
    uint64_t fetched_count;
    bool has_hole;
    struct error problem;
    struct block block; /* in the making */
    uint8_t payload[BLOCK_MAX_PAYLOAD];
} refill;
_Static_assert(offsetof(typeof(refill), payload) == offsetof(typeof(refill), block) + sizeof(struct block),
               "a payload follows its header");

static enum dialect dialect(void)
{
    return refill.session.source == SOURCE_MOLD ? DIALECT_MOLD : DIALECT_IEXTP;
}

static bool await_answer(uint64_t seq, int patience_ms, struct packet *packet)
{
    struct line *line = &refill.lines[refill.server];
    int64_t deadline_ns = clock_monotonic_ns() + patience_ms * NS_PER_MS;
    while (clock_monotonic_ns() < deadline_ns &&
           poll(&(struct pollfd){line->socket, POLLIN, 0}, 1, patience_ms) > 0) {
        struct arrival arrivals[LINE_BATCH];
        size_t count = line_receive(line, arrivals);
        for (size_t i = 0; i < count; i++) {
            if (packet_read(dialect(), arrivals[i].bytes, arrivals[i].size, packet) && packet->seq <= seq &&
                packet->end_seq > seq && upstream_equal(&packet->upstream, &refill.session.origin.upstream)) {
                return true;
            }
        }
    }
    return false;
}

/* Gives a packet that holds `seq`, which is borrowed until the next call. */
static bool fetch(uint64_t seq, uint64_t end_seq, struct packet *packet)
{
    const struct udp_config *udp = &refill.config->udp;
    uint8_t request[REQUEST_CAPACITY];
    size_t size = packet_write_request(dialect(), &refill.session.origin.upstream, seq,
                                       MIN(end_seq, seq + ASKED_MESSAGES), request);
    for (int patience_ms = FIRST_PATIENCE_MS; patience_ms <= LAST_PATIENCE_MS; patience_ms *= 2) {
        for (size_t tries = 0; tries < udp->servers.count; tries++) {
            const union endpoint *to = &refill.servers[refill.server];
            clock_sleep_ns(NS_PER_S / (int64_t)udp->request_rate);
            sendto(refill.lines[refill.server].socket, request, size, 0, &to->any, endpoint_size(to));
            if (await_answer(seq, patience_ms, packet)) {
                return true;
            }
            refill.server = (refill.server + 1) % udp->servers.count;
        }
    }
    return error_set(&refill.problem, "no re-request server sends number %ju of session %s", (uintmax_t)seq,
                     refill.session.name);
}

/* A server may have gone on to another session under the same name, or answer for whichever it has now. */
static bool servers_have_session(const struct witness *witness)
{
    struct packet packet;
    if (!fetch(witness->seq, witness->seq + 1, &packet)) {
        return false;
    }
    const uint8_t *record = packet.records;
    for (uint64_t seq = packet.seq; seq < witness->seq; seq++) {
        record += RECORD_LENGTH_SIZE + packet_message_size(&packet, record);
    }
    return XXH3_64bits(record + RECORD_LENGTH_SIZE, packet_message_size(&packet, record)) == witness->hash ||
           error_set(&refill.problem, "the re-request server has other messages than session %s",
                     refill.session.name);
}

static bool write_bytes(const void *bytes, size_t size)
{
    refill.offset += size;
    return (refill.offset <= refill.room || error_set(&refill.problem, "the disk has too little room")) &&
           (file_write_all(STDIN_FILENO, bytes, size) || error_set(&refill.problem, "cannot write: %m"));
}

static bool write_block(void)
{
    struct block *block = &refill.block;
    memset(refill.payload + block->size, 0, block_span(block) - sizeof *block - block->size);
    block->checksum = segment_checksum(block, refill.offset);
    return write_bytes(block, block_span(block));
}

static bool copy_block(const struct block *block)
{
    refill.block = *block;
    memcpy(refill.payload, block_payload(block), block->size);
    return write_block();
}

/* Starts the next block where this one ends. */
static bool finish_messages(void)
{
    struct block *block = &refill.block;
    const struct schema *schema = schema_find(refill.session.schema);
    if (block->count == 0) {
        return true;
    }
    if (schema != NULL && schema->latest_time != NULL) {
        int64_t time_ns = schema->latest_time(refill.payload, block->size, refill.session.day.midnight_ns);
        block->time_ns = MAX(block->time_ns, time_ns);
        block->recv_ns = clock_wall_ns();
    } else {
        /* Such messages are looked up by their receive time, which must not run ahead of those that follow.
         */
        block->time_ns = MAX(block->time_ns, refill.session.started_ns);
        block->recv_ns = block->time_ns;
    }
    bool is_written = write_block();
    refill.fetched_count += block->count;
    block->first_seq += block->count;
    block->count = 0;
    block->size = 0;
    return is_written;
}

static bool add_messages(const struct packet *packet, uint64_t end_seq)
{
    struct block *block = &refill.block;
    const uint8_t *record = packet->records;
    for (uint64_t seq = packet->seq; seq < MIN(packet->end_seq, end_seq); seq++) {
        size_t size = packet_message_size(packet, record);
        if (seq == block_end(block).seq) {
            if (block->size + FRAME_HEADER_SIZE + size > BLOCK_MAX_PAYLOAD && !finish_messages()) {
                return false;
            }
            frame_put(refill.payload + block->size, record + RECORD_LENGTH_SIZE, size);
            block->size += (uint32_t)(FRAME_HEADER_SIZE + size);
            block->count++;
        }
        record += RECORD_LENGTH_SIZE + size;
    }
    return true;
}

static bool fill_hole(const struct block *hole)
{
    struct block *block = &refill.block;
    uint64_t end_seq = block_end(hole).seq;
    *block = (struct block){.session = hole->session,
                            .kind = BLOCK_MESSAGES,
                            .first_seq = hole->first_seq,
                            .time_ns = hole->time_ns,
                            .mark = hole->mark};
    bool is_written = true;
    struct packet packet;
    while (is_written && block_end(block).seq < end_seq && fetch(block_end(block).seq, end_seq, &packet)) {
        is_written = add_messages(&packet, end_seq);
    }
    if (!is_written || !finish_messages()) {
        return false;
    }
    if (block->first_seq == end_seq) {
        return true;
    }
    struct notice rest = notice_hole(block_start(block), end_seq, LOSS_REASON);
    rest.block.time_ns = block->time_ns;
    rest.block.mark = block->mark;
    refill.has_hole = true;
    return copy_block(&rest.block);
}

static bool open_lines(void)
{
    const struct address_list *servers = &refill.config->udp.servers;
    bool are_open = true;
    for (size_t i = 0; are_open && i < servers->count; i++) {
        are_open = endpoint_resolve(&servers->items[i], &refill.servers[i], &refill.problem) &&
                   line_open_for_answers(&refill.lines[i], &refill.servers[i], &refill.problem);
    }
    return are_open;
}

static bool copy_heading(struct segment_scan *scan, int fd, struct position start)
{
    segment_scan_init(scan, fd, start.session, 0, UINT64_MAX);
    const struct block *heading = segment_scan_next(scan);
    if (heading == NULL || heading->kind != BLOCK_START) {
        return error_set(&refill.problem, "it is damaged");
    }
    memcpy(&refill.session, block_payload(heading), sizeof refill.session);
    return (refill.session.source == refill.config->source ||
            error_set(&refill.problem, "it is from another kind of source")) &&
           write_bytes(&SEGMENT_PREAMBLE, sizeof(struct segment_preamble)) && copy_block(heading);
}

static bool rewrite(const char *path)
{
    static struct segment_scan scan;
    struct position start;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !segment_parse_name(basename(path), &start)) {
        return error_set(&refill.problem, "cannot open it: %m");
    }
    struct path folder = path_format("%.*s", (int)(basename(path) - path), path);
    struct witness witness;
    bool is_written = copy_heading(&scan, fd, start) &&
                      witness_find(folder.text, start, &witness, &refill.problem) &&
                      servers_have_session(&witness);
    for (const struct block *block; is_written && (block = segment_scan_next(&scan)) != NULL;) {
        is_written = block_is_loss(block) ? fill_hole(block) : copy_block(block);
    }
    bool is_read = scan.reader.failure == 0 || error_set(&refill.problem, "cannot read it");
    segment_scan_fini(&scan);
    close(fd);
    return is_written && is_read && servers_have_session(&witness) &&
           (fdatasync(STDIN_FILENO) == 0 || error_set(&refill.problem, "cannot sync: %m"));
}

int refill_main(char *const operands[static REFILL_OPERANDS])
{
    const char *path = operands[2];
    log_open("refill");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    refill.problem = (struct error){"the channel no longer has that source"};
    struct config *config = config_load(operands[0], &refill.problem);
    refill.config = config != NULL ? config_channel(config, operands[1]) : NULL;
    bool is_better = refill.config != NULL && text_to_u64(operands[3], &refill.room) && open_lines() &&
                     rewrite(path) && refill.fetched_count > 0;
    if (is_better) {
        log_line("%s: %ju messages have been fetched again", path, (uintmax_t)refill.fetched_count);
    }
    if (!is_better || refill.has_hole) {
        log_line("%s: %s", path, refill.problem.text);
    }
    config_free(config);
    return !is_better ? REFILL_FAILED : refill.has_hole ? REFILL_PARTIAL : REFILL_WHOLE;
}
