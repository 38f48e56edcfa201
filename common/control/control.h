/* Sending and receiving control messages. The sockets never block, and work at any depth of run_dir. */
#pragma once

#include "common/control/messages.h"

struct control_message control_request(enum control_type type, const char *channel);
struct control_message control_failure(enum control_type type, const struct error *why);

/* Replaces whatever has the socket's name. Returns the listener, or -1. */
int control_listen(const struct site *site, const char *role, struct error *error);

/* Connects and sends. Returns the socket on which the reply will come, or -1. */
int control_ask(const struct site *site, const char *role, const struct control_message *request,
                struct error *error);

/* `passed_fd` is -1, or a descriptor of which the peer gets a copy. */
bool control_send(int socket, const struct control_message *message, int passed_fd);

/* False if nothing has come yet. A connection that ended, or sent something else, gives CONTROL_LATER.
 * `passed_fd` may be NULL; else it gets a descriptor or -1. */
bool control_receive(int socket, struct control_message *message, int *passed_fd);

/* Asks and waits, for ever if timeout_ms is negative. No answer in time is CONTROL_LATER. */
struct control_message control_call(const struct site *site, const char *role,
                                    const struct control_message *request, int timeout_ms);

/* Waits up to timeout_ms for the channel's ring to be in place. CONTROL_REFUSED if there is no such channel.
 */
struct control_message control_find_channel(const struct site *site, const char *channel, int timeout_ms);

/* Has sm complete naming->session, insisting for up to timeout_ms. */
bool control_name_session(const struct site *site, const char *channel, struct naming *naming, int timeout_ms,
                          struct error *error);

/* Asks again after each CONTROL_LATER, until timeout_ms have passed. */
struct control_message control_insist(const struct site *site, const char *role,
                                      const struct control_message *request, int timeout_ms);
