/* Which processes a configuration calls for, and the lock by which only one of each runs. */
#pragma once

#include "common/config/config.h"

/* In the order in which they stop: the source first, and the store last. */
enum role { ROLE_SLR, ROLE_FDA, ROLE_RAX, ROLE_SM, ROLE_FSS, ROLE_SUPERVISOR };

struct process {
    enum role role;
    char name[NAME_SIZE]; /* of its channel or customer; else blank */
};

struct process_id {
    char text[NAME_SIZE + 16];
};

const char *role_name(enum role role);

/* "sm" or "fda.acme": names its files and its lines in the log. */
struct process_id process_id(const struct process *process);
bool process_parse_id(const char *id, struct process *process);

/* All but the supervisor. The caller frees the result. */
struct process *process_list(const struct config *config, size_t *count);

bool process_is_configured(const struct process *process, const struct config *config);

/* Changes when a setting that this process uses does. */
uint64_t process_digest(const struct process *process, const struct config *config);

/* Returns the descriptor that holds the lock, or -1. */
int process_lock(const struct site *site, const struct process *process, struct error *error);
bool process_lock_is_in_place(const struct site *site, const struct process *process, int lock);

/* 0 if it is not running. Never call this for one's own lock: closing the file would drop it. */
pid_t process_holder(const struct site *site, const struct process *process);

/* Those that are running, whatever the configuration says. The caller frees the result. */
struct process *process_list_running(const struct site *site, size_t *count);
