#include "common/daemon/service.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/config/layout.h"
#include "common/daemon/loop.h"

struct service {
    const struct site *site;
    const char *role;
    service_handler *handler;
    int listener;
    int socket_file; /* by which a deleted or replaced one is noticed */
    struct watch *watch;
};

struct question {
    int socket;
    struct watch *watch;
    reply_handler *handler;
    void *context;
};

void call_drop(struct call *call)
{
    watch_close(&call->watch);
    close(call->socket);
    free(call);
}

void call_answer(struct call *call, const struct control_message *reply, int passed_fd)
{
    control_send(call->socket, reply, passed_fd);
    call_drop(call);
}

void call_fail(struct call *call, enum control_type type, const struct error *why)
{
    struct control_message reply = control_failure(type, why);
    call_answer(call, &reply, -1);
}

void call_done(struct call *call)
{
    struct control_message reply = control_request(CONTROL_DONE, "");
    call_answer(call, &reply, -1);
}

pid_t call_peer(const struct call *call)
{
    struct ucred peer = {.pid = 0};
    socklen_t size = sizeof peer;
    getsockopt(call->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid;
}

static void read_request(void *context, int ready)
{
    (void)ready;
    struct call *call = context;
    if (!control_receive(call->socket, &call->request, NULL)) {
        call->watch =
            call->watch != NULL ? call->watch : watch_open(call->socket, WATCH_READ, read_request, call);
        return;
    }
    watch_close(&call->watch);
    if (call->request.type == CONTROL_LATER) {
        call_fail(call, CONTROL_LATER, &call->request.text);
    } else {
        call->service->handler(call);
    }
}

static void accept_call(void *context, int ready)
{
    struct service *service = context;
    int socket = accept4(service->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        struct call *call = memory_zeroed(sizeof *call);
        call->socket = socket;
        call->service = service;
        read_request(call, ready);
    }
}

static bool listen_anew(struct service *service, struct error *error)
{
    watch_close(&service->watch);
    file_close(&service->listener);
    file_close(&service->socket_file);
    service->listener = control_listen(service->site, service->role, error);
    if (service->listener < 0) {
        return false;
    }
    service->socket_file = open(layout_socket(service->site, service->role).text, O_PATH | O_CLOEXEC);
    service->watch = watch_open(service->listener, WATCH_READ, accept_call, service);
    return true;
}

struct service *service_open(const struct site *site, const char *role, service_handler *handler,
                             struct error *error)
{
    struct service *service = memory_zeroed(sizeof *service);
    *service = (struct service){site, role, handler, .listener = -1, .socket_file = -1};
    if (!listen_anew(service, error)) {
        free(service);
        return NULL;
    }
    return service;
}

void service_restore(struct service *service)
{
    struct path path = layout_socket(service->site, service->role);
    struct error error;
    if (!file_is_at(service->socket_file, path.text) && listen_anew(service, &error)) {
        log_line("%s was deleted or replaced; listening there again", path.text);
    }
}

static void read_reply(void *context, int ready)
{
    (void)ready;
    struct question *question = context;
    struct control_message reply;
    if (control_receive(question->socket, &reply, NULL)) {
        watch_close(&question->watch);
        close(question->socket);
        question->handler(question->context, &reply);
        free(question);
    }
}

bool service_ask(const struct site *site, const char *role, const struct control_message *request,
                 reply_handler *handler, void *context, struct error *error)
{
    int socket = control_ask(site, role, request, error);
    if (socket < 0) {
        return false;
    }
    struct question *question = memory_zeroed(sizeof *question);
    *question = (struct question){.socket = socket, .handler = handler, .context = context};
    question->watch = watch_open(socket, WATCH_READ, read_reply, question);
    return true;
}
