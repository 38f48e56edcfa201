#include "slr/line.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/sock_diag.h>
#include <stdalign.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/log.h"

/* Any datagram fits, and the odd size keeps the slots from competing for one set of the cache. */
enum { SLOT_SIZE = 64 * 1024 + 1024 + 64, ANSWER_BUFFER_SIZE = 8 * 1024 * 1024 };

/* Full batches that start so close together are a flood. */
enum { FLOOD_NS = 250 * NS_PER_US };

static struct {
    struct mmsghdr headers[LINE_BATCH];
    struct {
        struct iovec vector;
        union endpoint from;
        alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    } slots[LINE_BATCH];
    int wishes;  /* stands for what the headers ask of the kernel */
    size_t used; /* so many headers it has changed */
    uint8_t bytes[LINE_BATCH][SLOT_SIZE];
} batch;

static bool set_option(int socket, int level, int option, int value)
{
    return setsockopt(socket, level, option, &value, sizeof value) == 0;
}

/* Returns the size granted. Going past net.core.rmem_max takes CAP_NET_ADMIN. */
static uint64_t enlarge_buffer(int socket, uint64_t size)
{
    if (!set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, (int)size)) {
        set_option(socket, SOL_SOCKET, SO_RCVBUF, (int)size);
    }
    int doubled = 0;
    getsockopt(socket, SOL_SOCKET, SO_RCVBUF, &doubled, &(socklen_t){sizeof doubled});
    return (uint64_t)doubled / 2;
}

static bool is_ipv6(const struct line *line)
{
    return line->address.any.sa_family == AF_INET6;
}

/* `sender` is NULL for any. */
static bool join(const struct line *line, unsigned interface, const union endpoint *sender)
{
    int level = is_ipv6(line) ? IPPROTO_IPV6 : IPPROTO_IP;
    if (sender == NULL) {
        struct group_req request = {.gr_interface = interface};
        memcpy(&request.gr_group, &line->address, sizeof line->address);
        return setsockopt(line->socket, level, MCAST_JOIN_GROUP, &request, sizeof request) == 0 ||
               errno == EADDRINUSE;
    }
    struct group_source_req request = {.gsr_interface = interface};
    memcpy(&request.gsr_group, &line->address, sizeof line->address);
    memcpy(&request.gsr_source, sender, sizeof *sender);
    return setsockopt(line->socket, level, MCAST_JOIN_SOURCE_GROUP, &request, sizeof request) == 0 ||
           errno == EADDRNOTAVAIL; /* which is how the kernel says that it has joined already */
}

bool line_join(const struct line *line, struct error *error)
{
    unsigned interface = 0;
    if (!endpoint_is_multicast(&line->address)) {
        return true;
    }
    if (!udp_find_interface(line->interface, &interface, error)) {
        return false;
    }
    bool has_joined = line->sender_count > 0 || join(line, interface, NULL);
    for (size_t i = 0; has_joined && i < line->sender_count; i++) {
        has_joined = join(line, interface, &line->senders[i]);
    }
    if (!has_joined && errno == ENODEV && line->interface == NULL) {
        return error_set(error, "cannot join %s: no route covers it, so set interface",
                         endpoint_print(&line->address).text);
    }
    return has_joined || error_set(error, "cannot join %s: %m", endpoint_print(&line->address).text);
}

static bool resolve_senders(struct line *line, const struct address_list *senders, struct error *error)
{
    for (size_t i = 0; i < senders->count; i++) {
        union endpoint *sender = &line->senders[line->sender_count];
        if (!endpoint_resolve(&senders->items[i], sender, error)) {
            return false;
        }
        line->sender_count += sender->any.sa_family == line->address.any.sa_family;
    }
    return senders->count == 0 || line->sender_count > 0 ||
           error_set(error, "no sender has an address of the same IP version as %s",
                     endpoint_print(&line->address).text);
}

static bool bind_line(struct line *line, struct error *error)
{
    line->socket = udp_bind(&line->address, error);
    return line->socket >= 0 && (set_option(line->socket, SOL_SOCKET, SO_TIMESTAMPNS, 1) ||
                                 error_set(error, "cannot have packets stamped with their time: %m"));
}

bool line_open(struct line *line, const struct udp_config *config, unsigned index, struct error *error)
{
    /* Two groups on one interface need it named only once. */
    const char *interface = config->interfaces[config->interfaces[index] != NULL ? index : 0];
    *line = (struct line){.socket = -1, .interface = interface};
    if (!endpoint_resolve(&config->lines.items[index], &line->address, error) ||
        !resolve_senders(line, &config->senders, error) ||
        (is_ipv6(line) && !udp_find_interface(interface, &line->address.v6.sin6_scope_id, error)) ||
        !bind_line(line, error)) {
        return false;
    }
    /* Else it would get its group from every interface on which any other socket has joined. */
    set_option(line->socket, is_ipv6(line) ? IPPROTO_IPV6 : IPPROTO_IP,
               is_ipv6(line) ? IPV6_MULTICAST_ALL : IP_MULTICAST_ALL, 0);
    uint64_t granted = enlarge_buffer(line->socket, config->receive_buffer);
    if (granted < config->receive_buffer) {
        log_line("the kernel caps the receive buffer of %s at %" PRIu64
                 " bytes, so a burst may be lost; raise it with sysctl -w net.core.rmem_max=%" PRIu64,
                 endpoint_print(&line->address).text, granted, config->receive_buffer);
    }
    if (!line_join(line, error)) {
        file_close(&line->socket);
    }
    return line->socket >= 0;
}

bool line_open_for_answers(struct line *line, const union endpoint *server, struct error *error)
{
    memset(line, 0, sizeof *line);
    line->address.any.sa_family = server->any.sa_family;
    if (!bind_line(line, error)) {
        return false;
    }
    enlarge_buffer(line->socket, ANSWER_BUFFER_SIZE);
    return true;
}

/* The kernel takes time over each sender and stamp that it is asked for. In a flood, one stamp does for a
 * batch. */
static void ready_header(const struct line *line, size_t i)
{
    bool wants_stamp = i == 0 || !line->is_flooded;
    batch.slots[i].vector = (struct iovec){batch.bytes[i], SLOT_SIZE};
    batch.headers[i].msg_hdr = (struct msghdr){
        .msg_name = line->sender_count > 0 ? &batch.slots[i].from : NULL,
        .msg_namelen = sizeof batch.slots[i].from,
        .msg_iov = &batch.slots[i].vector,
        .msg_iovlen = 1,
        .msg_control = wants_stamp ? batch.slots[i].control : NULL,
        .msg_controllen = wants_stamp ? sizeof batch.slots[i].control : 0,
    };
}

size_t line_receive(struct line *line, struct arrival arrivals[static LINE_BATCH])
{
    int wishes = 1 + line->is_flooded + 2 * (line->sender_count > 0);
    for (size_t i = 0; i < (wishes == batch.wishes ? batch.used : LINE_BATCH); i++) {
        ready_header(line, i);
    }
    int count = recvmmsg(line->socket, batch.headers, LINE_BATCH, 0, NULL);
    batch.wishes = wishes;
    batch.used = count > 0 ? (size_t)count : 0;
    struct timespec stamp = {0, 0};
    for (size_t i = 0; i < batch.used; i++) {
        if (batch.headers[i].msg_hdr.msg_control != NULL) {
            memcpy(&stamp, CMSG_DATA((struct cmsghdr *)batch.slots[i].control), sizeof stamp);
        }
        arrivals[i] = (struct arrival){batch.bytes[i], batch.headers[i].msg_len, &batch.slots[i].from,
                                       stamp.tv_sec * NS_PER_S + stamp.tv_nsec};
    }
    int64_t first_ns = batch.used > 0 ? arrivals[0].recv_ns : 0;
    line->is_flooded = batch.used == LINE_BATCH && first_ns - line->batch_ns < FLOOD_NS;
    line->batch_ns = first_ns;
    return batch.used;
}

bool line_admits(const struct line *line, const union endpoint *from)
{
    bool is_admitted = line->sender_count == 0;
    for (size_t i = 0; i < line->sender_count; i++) {
        is_admitted |= endpoint_has_host_of(&line->senders[i], from);
    }
    return is_admitted;
}

uint32_t line_take_kernel_drops(struct line *line)
{
    uint32_t memory[SK_MEMINFO_VARS] = {[SK_MEMINFO_DROPS] = line->kernel_drops};
    getsockopt(line->socket, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    uint32_t drops = memory[SK_MEMINFO_DROPS] - line->kernel_drops;
    line->kernel_drops = memory[SK_MEMINFO_DROPS];
    return drops;
}
