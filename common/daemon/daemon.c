#include "common/daemon/daemon.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/command.h"
#include "common/base/text.h"
#include "common/config/layout.h"

void daemon_set_ready(struct daemon *daemon)
{
    monitor_set_ready(&daemon->monitor, process_digest(&daemon->process, daemon->config));
}

void daemon_set_failed(struct daemon *daemon, const struct error *why)
{
    monitor_set_failed(&daemon->monitor, process_digest(&daemon->process, daemon->config), why);
}

void daemon_exit(struct daemon *daemon, int exit_code)
{
    daemon->exit_code = daemon->exit_code != EXIT_OK ? daemon->exit_code : exit_code;
    loop_stop();
}

void daemon_fail(struct daemon *daemon, const struct error *why)
{
    log_line("%s", why->text);
    if (daemon->monitor.region != NULL) {
        daemon_set_failed(daemon, why);
    }
    daemon_exit(daemon, EXIT_FAILED);
}

bool daemon_reload_config(struct daemon *daemon)
{
    struct error error;
    struct config *config = config_load(daemon->config->path.text, &error);
    if (config == NULL) {
        daemon_fail(daemon, &error);
        return false;
    }
    config_free(daemon->config);
    daemon->config = config;
    return true;
}

/* In a folder such as /dev/shm anyone could have made run_dir first, and could then swap what is in it. */
static bool prepare_run_dir(const struct site *site, struct error *error)
{
    const char *run_dir = site->run_dir.text;
    struct stat status;
    struct stat parent;
    if (!folder_create(run_dir, error)) {
        return false;
    }
    if (lstat(run_dir, &status) == 0 && status.st_uid != geteuid() &&
        (S_ISLNK(status.st_mode)
             ? status.st_uid != 0
             : stat(path_format("%s/..", run_dir).text, &parent) != 0 || (parent.st_mode & S_IWOTH) != 0)) {
        return error_set(error, "run_dir %s belongs to another user", run_dir);
    }
    return folder_create(layout_monitors(site).text, error);
}

static void stop(void *context)
{
    struct daemon *daemon = context;
    if (daemon->parts->stop != NULL) {
        daemon->parts->stop();
    } else {
        daemon_exit(daemon, EXIT_OK);
    }
}

static void reload(void *context)
{
    const struct daemon *daemon = context;
    if (daemon->parts->reload != NULL) {
        daemon->parts->reload();
    }
}

static void tick(void *context)
{
    struct daemon *daemon = context;
    struct error error;
    if (!process_lock_is_in_place(&daemon->site, &daemon->process, daemon->lock)) {
        /* Nothing keeps a second process of this kind from starting now. */
        error_format(&error, "its lock under %s has been deleted", daemon->site.state_dir.text);
        daemon_fail(daemon, &error);
        return;
    }
    timer_start(daemon->tick, DAEMON_TICK_NS);
    if (!monitor_is_in_place(&daemon->monitor) && prepare_run_dir(&daemon->site, &error)) {
        monitor_restore(&daemon->monitor);
    }
    if (daemon->service != NULL) {
        service_restore(daemon->service);
    }
    if (daemon->parts->tick != NULL) {
        daemon->parts->tick();
    }
}

static void prepare_process(struct daemon *daemon)
{
    umask(S_IRWXG | S_IRWXO);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    loop_on_signal(SIGTERM, stop, daemon);
    loop_on_signal(SIGHUP, reload, daemon);
    /* A terminal interrupts the whole set at once; the supervisor then stops it in order. */
    if (daemon->process.role == ROLE_SUPERVISOR) {
        loop_on_signal(SIGINT, stop, daemon);
    } else {
        signal(SIGINT, SIG_IGN);
    }
}

static bool open_daemon(struct daemon *daemon, uint64_t restarts, struct error *error)
{
    const struct daemon_parts *parts = daemon->parts;
    if (!folder_create(layout_locks(&daemon->site).text, error)) {
        return false;
    }
    daemon->lock = process_lock(&daemon->site, &daemon->process, error);
    if (daemon->lock < 0 || !prepare_run_dir(&daemon->site, error) ||
        (parts->claim != NULL && !parts->claim(daemon, error)) ||
        !monitor_open(&daemon->monitor, &daemon->site, process_id(&daemon->process).text, restarts,
                      parts->counters, parts->counter_count, error)) {
        return false;
    }
    if (parts->serve != NULL) {
        daemon->service = service_open(&daemon->site, role_name(parts->role), parts->serve, error);
    }
    return (parts->serve == NULL || daemon->service != NULL) && parts->start(daemon, error);
}

int daemon_run(const struct daemon_parts *parts, struct config *config, const char *name, uint64_t restarts)
{
    static struct daemon daemon;
    daemon =
        (struct daemon){.parts = parts, .process.role = parts->role, .config = config, .site = config->site};
    text_copy(daemon.process.name, sizeof daemon.process.name, name);
    log_open(process_id(&daemon.process).text);
    prepare_process(&daemon);
    struct error error;
    if (!open_daemon(&daemon, restarts, &error)) {
        daemon_fail(&daemon, &error);
        return EXIT_FAILED;
    }
    daemon.tick = timer_open(tick, &daemon);
    timer_start(daemon.tick, DAEMON_TICK_NS);
    loop_run();
    return daemon.exit_code;
}

int daemon_main(const struct daemon_parts *parts, int argc, char **argv)
{
    const char *restarts_text = NULL;
    const struct command_option options[] = {
        {"restarts", 0, "N", "how often the supervisor has restarted it", &restarts_text, NULL},
        {0},
    };
    int operands = parts->role == ROLE_SLR || parts->role == ROLE_FDA;
    struct path usage = path_format("dfh-%s%s", role_name(parts->role), operands > 0 ? " NAME" : "");
    struct command command = {usage.text, parts->summary, options, operands, operands};
    struct command_line line = command_parse(&command, argc, argv);
    uint64_t restarts = command_number("--restarts", restarts_text, 0, 0);
    const char *name = operands > 0 ? line.operands[0] : "";
    if (operands > 0 && !config_name_is_valid(name)) {
        return command_fail(EXIT_USAGE, "a name has " NAME_RULE);
    }
    struct error error;
    struct config *config = config_find_and_load(line.config, &error);
    if (config == NULL) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    return daemon_run(parts, config, name, restarts);
}
