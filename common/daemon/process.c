#include "common/daemon/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/layout.h"

static const char *const role_names[] = {
    [ROLE_SLR] = "slr", [ROLE_FDA] = "fda", [ROLE_RAX] = "rax",
    [ROLE_SM] = "sm",   [ROLE_FSS] = "fss", [ROLE_SUPERVISOR] = "supervisor",
};

const char *role_name(enum role role)
{
    return role_names[role];
}

struct process_id process_id(const struct process *process)
{
    struct process_id id;
    snprintf(id.text, sizeof id.text, "%s%s%s", role_name(process->role), process->name[0] != '\0' ? "." : "",
             process->name);
    return id;
}

static struct process process_of(enum role role, const char *name)
{
    struct process process = {.role = role};
    text_copy(process.name, sizeof process.name, name);
    return process;
}

bool process_parse_id(const char *id, struct process *process)
{
    const char *dot = strchr(id, '.');
    for (enum role role = 0; role < COUNT_OF(role_names); role++) {
        *process = process_of(role, dot != NULL ? dot + 1 : "");
        if (strcmp(process_id(process).text, id) == 0) {
            return true;
        }
    }
    return false;
}

struct process *process_list(const struct config *config, size_t *count)
{
    const enum role services[] = {ROLE_FSS, ROLE_SM, ROLE_RAX};
    struct process *list = memory_resize(
        NULL, COUNT_OF(services) + config->channel_count + config->customer_count, sizeof *list);
    *count = 0;
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        list[(*count)++] = process_of(services[i], "");
    }
    for (size_t i = 0; i < config->channel_count; i++) {
        if (config->channels[i].source != SOURCE_APP) {
            list[(*count)++] = process_of(ROLE_SLR, config->channels[i].name);
        }
    }
    for (size_t i = 0; i < config->customer_count; i++) {
        list[(*count)++] = process_of(ROLE_FDA, config->customers[i].name);
    }
    return list;
}

bool process_is_configured(const struct process *process, const struct config *config)
{
    if (process->role == ROLE_SLR) {
        const struct channel_config *channel = config_channel(config, process->name);
        return channel != NULL && channel->source != SOURCE_APP;
    }
    return process->role != ROLE_FDA || config_customer(config, process->name) != NULL;
}

/* The other settings of the store reach fss through the rings. */
static uint64_t store_digest(const struct config *config)
{
    uint64_t digest = config->disk_low;
    for (size_t i = 0; i < config->channel_count; i++) {
        const struct channel_config *channel = &config->channels[i];
        const struct store_config *store = &channel->store;
        const uint64_t settings[] = {(uint64_t)store->retain_ns, store->retain_size, store->compact};
        digest += XXH3_64bits_withSeed(channel->name, strlen(channel->name),
                                       XXH3_64bits(settings, sizeof settings));
    }
    return digest;
}

uint64_t process_digest(const struct process *process, const struct config *config)
{
    const struct channel_config *channel = config_channel(config, process->name);
    const struct customer_config *customer = config_customer(config, process->name);
    uint64_t digest = 0;
    switch (process->role) {
    case ROLE_SLR:
        return channel != NULL ? channel->digest : 0;
    case ROLE_FDA:
        return customer != NULL ? customer->digest : 0;
    case ROLE_RAX:
        return config->max_replays;
    case ROLE_FSS:
        return store_digest(config);
    case ROLE_SM:
        for (size_t i = 0; i < config->channel_count; i++) {
            const struct channel_config *each = &config->channels[i];
            digest += XXH3_64bits_withSeed(each->name, strlen(each->name), each->digest);
        }
        return digest;
    default:
        return 0;
    }
}

static struct path lock_path(const struct site *site, const struct process *process)
{
    return path_format("%s/%s", layout_locks(site).text, process_id(process).text);
}

/* Unlike those of regions these locks belong to a process, so that the kernel can say which. */
static pid_t holder_of(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

int process_lock(const struct site *site, const struct process *process, struct error *error)
{
    struct path path = lock_path(site, process);
    int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, FILE_MODE);
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0) {
        return fd;
    }
    if (fd >= 0 && errno == EAGAIN) {
        error_format(error, "another %s is already running on %s, as process %d", process_id(process).text,
                     site->state_dir.text, holder_of(fd));
    } else {
        error_format(error, "cannot lock %s: %m", path.text);
    }
    file_close(&fd);
    return -1;
}

bool process_lock_is_in_place(const struct site *site, const struct process *process, int lock)
{
    return file_is_at(lock, lock_path(site, process).text);
}

pid_t process_holder(const struct site *site, const struct process *process)
{
    int fd = open(lock_path(site, process).text, O_RDONLY | O_CLOEXEC);
    pid_t holder = holder_of(fd);
    file_close(&fd);
    return holder;
}

struct process *process_list_running(const struct site *site, size_t *count)
{
    struct process *list = NULL;
    *count = 0;
    DIR *locks = opendir(layout_locks(site).text);
    for (const struct dirent *entry; locks != NULL && (entry = readdir(locks)) != NULL;) {
        struct process process;
        if (process_parse_id(entry->d_name, &process) && process.role != ROLE_SUPERVISOR &&
            process_holder(site, &process) != 0) {
            list = memory_resize(list, *count + 1, sizeof *list);
            list[(*count)++] = process;
        }
    }
    if (locks != NULL) {
        closedir(locks);
    }
    return list;
}
