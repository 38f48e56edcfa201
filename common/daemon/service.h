/* Control messages on the event loop: answering them, and asking without blocking. Loop thread only. */
#pragma once

#include "common/control/control.h"

/* A request that has been read. Its handler owns it until it answers or drops it. */
struct call {
    struct control_message request;
    int socket;
    struct watch *watch;
    struct service *service;
    struct call *next; /* for the handler's own lists */
};

typedef void service_handler(struct call *call);

struct service *service_open(const struct site *site, const char *role, service_handler *handler,
                             struct error *error);

/* Listens anew if the socket has been deleted. Its folder must exist. */
void service_restore(struct service *service);

pid_t call_peer(const struct call *call);

/* These three free the call. `passed_fd` is -1, or a descriptor of which the caller gets a copy. */
void call_answer(struct call *call, const struct control_message *reply, int passed_fd);
void call_fail(struct call *call, enum control_type type, const struct error *why);
void call_drop(struct call *call);

/* Answers with a plain CONTROL_DONE. */
void call_done(struct call *call);

/* Calls back exactly once, unless it returns false. */
typedef void reply_handler(void *context, const struct control_message *reply);
bool service_ask(const struct site *site, const char *role, const struct control_message *request,
                 reply_handler *handler, void *context, struct error *error);
