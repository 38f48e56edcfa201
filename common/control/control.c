#include "common/control/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/config/layout.h"

enum { RETRY_MS = 5 };

union descriptor_space {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(sizeof(int))];
};

struct control_message control_request(enum control_type type, const char *channel)
{
    struct control_message message;
    memset(&message, 0, sizeof message);
    message.version = CONTROL_VERSION;
    message.type = type;
    text_copy(message.channel, sizeof message.channel, channel);
    return message;
}

struct control_message control_failure(enum control_type type, const struct error *why)
{
    struct control_message message = control_request(type, "");
    text_copy(message.text.text, sizeof message.text.text, why->text);
    return message;
}

/* A socket's path ends at 107 bytes, so it is reached through a descriptor of its folder. */
static int open_socket(const struct site *site, const char *role, bool listening)
{
    int folder = open(site->run_dir.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return -1;
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
             basename(layout_socket(site, role).text));
    const struct sockaddr *name = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool opened = fd >= 0 && (listening ? fchmod(fd, FILE_MODE) == 0 && bind(fd, name, sizeof address) == 0 &&
                                              listen(fd, SOMAXCONN) == 0
                                        : connect(fd, name, sizeof address) == 0);
    if (!opened) {
        file_close(&fd);
    }
    close(folder);
    return fd;
}

int control_listen(const struct site *site, const char *role, struct error *error)
{
    struct path path = layout_socket(site, role);
    unlink(path.text);
    int fd = open_socket(site, role, true);
    if (fd < 0) {
        error_format(error, "cannot listen on %s: %m", path.text);
    }
    return fd;
}

int control_ask(const struct site *site, const char *role, const struct control_message *request,
                struct error *error)
{
    int fd = open_socket(site, role, false);
    if (fd >= 0 && control_send(fd, request, -1)) {
        return fd;
    }
    bool is_absent = errno == ENOENT || errno == ECONNREFUSED;
    error_format(error, "%scannot reach %s: %m", is_absent ? "dfh is not running: " : "",
                 layout_socket(site, role).text);
    file_close(&fd);
    return -1;
}

bool control_send(int socket, const struct control_message *message, int passed_fd)
{
    struct iovec part = {(void *)message, sizeof *message};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    union descriptor_space space = {.bytes = {0}};
    if (passed_fd >= 0) {
        header.msg_control = space.bytes;
        header.msg_controllen = sizeof space.bytes;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        rights->cmsg_len = CMSG_LEN(sizeof passed_fd);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &passed_fd, sizeof passed_fd);
    }
    return sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof *message;
}

bool control_receive(int socket, struct control_message *message, int *passed_fd)
{
    struct iovec part = {message, sizeof *message};
    union descriptor_space space;
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    if (passed_fd != NULL) {
        *passed_fd = -1;
        header.msg_control = space.bytes;
        header.msg_controllen = sizeof space.bytes;
    }
    ssize_t size = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC | MSG_TRUNC);
    if (size < 0 && errno == EAGAIN) {
        return false;
    }
    const struct cmsghdr *rights = size > 0 ? CMSG_FIRSTHDR(&header) : NULL;
    if (passed_fd != NULL && rights != NULL && rights->cmsg_type == SCM_RIGHTS) {
        memcpy(passed_fd, CMSG_DATA(rights), sizeof *passed_fd);
    }
    if (size != sizeof *message || message->version != CONTROL_VERSION) {
        *message = control_request(CONTROL_LATER, "");
        error_format(&message->text, size > 0 ? "the other process is of another version of dfh"
                                              : "the other process went away before it answered");
    }
    message->channel[sizeof message->channel - 1] = '\0';
    message->text.text[sizeof message->text.text - 1] = '\0';
    return true;
}

struct control_message control_call(const struct site *site, const char *role,
                                    const struct control_message *request, int timeout_ms)
{
    struct control_message reply = control_request(CONTROL_LATER, "");
    struct pollfd socket = {control_ask(site, role, request, &reply.text), POLLIN, 0};
    if (socket.fd >= 0) {
        TEMP_FAILURE_RETRY(poll(&socket, 1, timeout_ms));
        if (!control_receive(socket.fd, &reply, NULL)) {
            error_format(&reply.text, "%s does not answer", role);
        }
        close(socket.fd);
    }
    return reply;
}

struct control_message control_insist(const struct site *site, const char *role,
                                      const struct control_message *request, int timeout_ms)
{
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ms * NS_PER_MS;
    for (;;) {
        struct control_message reply = control_call(site, role, request, timeout_ms);
        if (reply.type != CONTROL_LATER || clock_monotonic_ns() >= deadline_ns) {
            return reply;
        }
        clock_sleep_ns(RETRY_MS * NS_PER_MS);
    }
}

struct control_message control_find_channel(const struct site *site, const char *channel, int timeout_ms)
{
    struct control_message request = control_request(CONTROL_FIND, channel);
    if (!config_name_is_valid(channel)) {
        error_format(&request.text, "there is no channel %s: a name has " NAME_RULE, channel);
        return control_failure(CONTROL_REFUSED, &request.text);
    }
    return control_insist(site, "sm", &request, timeout_ms);
}

bool control_name_session(const struct site *site, const char *channel, struct naming *naming, int timeout_ms,
                          struct error *error)
{
    struct control_message request = control_request(CONTROL_NAME_SESSION, channel);
    request.naming = *naming;
    struct control_message reply = control_insist(site, "sm", &request, timeout_ms);
    *naming = reply.naming;
    return reply.type == CONTROL_DONE || error_set(error, "cannot start a session: %s", reply.text.text);
}
