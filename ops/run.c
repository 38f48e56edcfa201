/* `dfh run`, the supervisor. It only ever moves the running set towards the configuration, and keeps no state
 * that it could not find again, so it may be killed like any other process. */
#include <stdio.h>
#include <unistd.h>

#include "common/base/command.h"
#include "common/base/memory.h"
#include "common/config/layout.h"
#include "common/daemon/child.h"
#include "ops/commands.h"
#include "ops/member.h"
#include "ops/run_dir.h"

enum { BUSY_INTERVAL_NS = 4 * NS_PER_MS };

/* For a reload to come into force, and for the store to come up so that it can be stopped. */
static const int64_t patience_ns = 60 * NS_PER_S;

static struct {
    struct daemon *daemon;
    struct member *members;
    struct timer *again;
    struct call *reloads; /* that await their answer */
    int64_t deadline_ns;  /* of the reloads, or of the stop */
    bool is_fresh;        /* it found nothing running, and has not said `ready` yet */
    bool has_announced;
    bool is_stopping;
    int exit_code;
} run;

static void converge(void);

static struct member *member_for(const struct process *process)
{
    struct member **link = &run.members;
    while (*link != NULL && memcmp(&(*link)->process, process, sizeof *process) != 0) {
        link = &(*link)->next;
    }
    if (*link == NULL) {
        *link = member_open(run.daemon, process, converge);
    }
    return *link;
}

/* Returns how many there are. */
static size_t adopt_running(void)
{
    size_t count;
    struct process *running = process_list_running(&run.daemon->site, &count);
    for (size_t i = 0; i < count; i++) {
        member_for(&running[i]);
    }
    free(running);
    return count;
}

static bool save_config(const struct config *config, struct error *error)
{
    return folder_create(layout_running(&config->site).text, error) &&
           config_save(config, layout_running_config(&config->site).text, error);
}

static void want_config(void)
{
    const struct config *config = run.daemon->config;
    for (struct member *member = run.members; member != NULL; member = member->next) {
        member->is_wanted = member->is_wanted && process_is_configured(&member->process, config);
    }
    size_t count;
    struct process *wanted = process_list(config, &count);
    for (size_t i = 0; i < count; i++) {
        member_want(member_for(&wanted[i]), process_digest(&wanted[i], config));
    }
    free(wanted);
}

static struct error describe_failure(const struct member *member)
{
    struct error why;
    error_format(&why, "%s: %s", process_id(&member->process).text, member->failure.text);
    return why;
}

static void answer_reloads(enum control_type type, const struct error *why)
{
    while (run.reloads != NULL) {
        struct call *call = run.reloads;
        run.reloads = call->next;
        call_fail(call, type, why);
    }
}

static void stop(void)
{
    if (!run.is_stopping) {
        log_line("stopping");
        run.is_stopping = true;
        answer_reloads(CONTROL_FAILED, &(struct error){"the set is stopping"});
        adopt_running();
        run.deadline_ns = clock_monotonic_ns() + patience_ns;
        member_retry(member_for(&(struct process){.role = ROLE_FSS}));
    }
    timer_start(run.again, 0);
}

/* The store is started if need be, since only it can put what the rings hold on disk. */
static bool stop_store(struct member *store)
{
    bool has_synced = store->stop_status == 0 || store->stop_status == STATUS_UNKNOWN;
    if (store->child == NULL && (store->has_failed || !store->is_wanted)) {
        run.exit_code = store->has_failed || !has_synced ? EXIT_FAILED : run.exit_code;
        return true;
    }
    member_start(store);
    member_observe(store);
    bool is_overdue = store->is_wanted && clock_monotonic_ns() > run.deadline_ns;
    if (store->is_ready || is_overdue) {
        store->is_wanted = false;
        run.exit_code = store->is_ready ? run.exit_code : EXIT_FAILED;
        member_stop(store);
    }
    return false;
}

static void continue_stopping(void)
{
    timer_start(run.again, BUSY_INTERVAL_NS);
    for (enum role role = 0; role < ROLE_FSS; role++) {
        bool is_running = false;
        for (struct member *member = run.members; member != NULL; member = member->next) {
            if (member->process.role == role && member->child != NULL) {
                member_stop(member);
                is_running = true;
            }
        }
        if (is_running) {
            return;
        }
    }
    if (stop_store(member_for(&(struct process){.role = ROLE_FSS}))) {
        timer_stop(run.again);
        run_dir_clear(&run.daemon->site);
        daemon_exit(run.daemon, run.exit_code);
    }
}

/* Returns whether any is still on its way out. */
static bool remove_unwanted(void)
{
    bool is_any_stopping = false;
    for (struct member **link = &run.members; *link != NULL;) {
        struct member *member = *link;
        if (!member->is_wanted && member->child == NULL) {
            alarm_clear(&run.daemon->monitor, "process_down", process_id(&member->process).text);
            monitor_remove(&run.daemon->site, process_id(&member->process).text);
            *link = member->next;
            free(member);
            continue;
        }
        if (member->is_wanted) {
            member_observe(member);
        } else {
            member_stop(member);
        }
        is_any_stopping |= member_is_stopping(member);
        link = &member->next;
    }
    return is_any_stopping;
}

/* A changed process waits for its channel, and for the ports that others are giving up. */
static void start_missing(bool is_any_stopping)
{
    bool channels_are_in_place = member_for(&(struct process){.role = ROLE_SM})->has_shown;
    for (struct member *member = run.members; member != NULL; member = member->next) {
        bool needs_channel = member->process.role == ROLE_SLR || member->process.role == ROLE_FDA;
        if (member->is_wanted &&
            !(member->is_changed && needs_channel && (is_any_stopping || !channels_are_in_place))) {
            member_start(member);
        }
    }
}

static void announce_ready(void)
{
    run.has_announced = true;
    run.is_fresh = false;
    puts("ready");
    fflush(stdout);
}

struct outlook {
    bool is_all_ready;
    const struct member *undecided; /* one that is neither ready nor failing */
    const struct member *failed;    /* one that was changed, if there is such a one */
};

static struct outlook survey(void)
{
    struct outlook outlook = {.is_all_ready = true};
    for (const struct member *member = run.members; member != NULL; member = member->next) {
        bool is_failing = member->is_wanted && member->has_failed;
        outlook.is_all_ready &= member->is_wanted && member->is_ready;
        if (!is_failing && !(member->is_wanted && member->is_ready)) {
            outlook.undecided = member;
        }
        if (is_failing && (outlook.failed == NULL || (member->is_changed && !outlook.failed->is_changed))) {
            outlook.failed = member;
        }
    }
    return outlook;
}

static void settle(const struct outlook *outlook)
{
    struct error why = outlook->failed != NULL ? describe_failure(outlook->failed) : (struct error){""};
    bool change_failed = outlook->failed != NULL && outlook->failed->is_changed;
    if (change_failed && run.is_fresh) {
        run.exit_code = command_fail(EXIT_FAILED, "%s", why.text);
        stop();
        return;
    }
    if (outlook->undecided != NULL && !change_failed) {
        if (clock_monotonic_ns() > run.deadline_ns) {
            error_format(&why, "it is not in force yet: %s is still starting or stopping",
                         process_id(&outlook->undecided->process).text);
            answer_reloads(CONTROL_FAILED, &why);
        }
        return;
    }
    answer_reloads(change_failed ? CONTROL_FAILED : CONTROL_DONE, &why);
    for (struct member *member = run.members; member != NULL; member = member->next) {
        member->is_changed = member->is_changed && !member->is_ready && !member->has_failed;
    }
    if (outlook->is_all_ready && !run.has_announced) {
        announce_ready();
    }
}

static void converge(void)
{
    if (run.is_stopping) {
        continue_stopping();
        return;
    }
    start_missing(remove_unwanted());
    struct outlook outlook = survey();
    if (outlook.undecided != NULL) {
        timer_start(run.again, BUSY_INTERVAL_NS);
    }
    settle(&outlook);
}

static void on_again(void *context)
{
    (void)context;
    converge();
}

static bool take_new_config(struct error *error)
{
    struct config *config = config_load(run.daemon->config->path.text, error);
    const struct site *site = &run.daemon->site;
    bool is_taken = config != NULL && config_check_files(config, error) &&
                    ((strcmp(config->site.state_dir.text, site->state_dir.text) == 0 &&
                      strcmp(config->site.run_dir.text, site->run_dir.text) == 0) ||
                     error_set(error, "state_dir and run_dir cannot change while the set runs")) &&
                    run_dir_check_room(config, error) && save_config(config, error);
    if (!is_taken) {
        config_free(config);
        log_line("keeping the configuration that is in force: %s", error->text);
        return false;
    }
    log_line("reloading %s", config->path.text);
    alarm_clear(&run.daemon->monitor, "reload_refused", "configuration");
    config_free(run.daemon->config);
    run.daemon->config = config;
    run.is_fresh = false;
    want_config();
    return true;
}

static void reload(void)
{
    struct error error;
    if (!run.is_stopping && !take_new_config(&error)) {
        alarm_raise(&run.daemon->monitor, "reload_refused", "configuration", "%s", error.text);
    }
    converge();
}

static void serve(struct call *call)
{
    struct error error = {"the set is stopping"};
    if (run.is_stopping || !take_new_config(&error)) {
        call_fail(call, run.is_stopping ? CONTROL_FAILED : CONTROL_REFUSED, &error);
        return;
    }
    run.deadline_ns = clock_monotonic_ns() + patience_ns;
    call->next = run.reloads;
    run.reloads = call;
    converge();
}

static void tick(void)
{
    struct error error;
    if (access(layout_running_config(&run.daemon->site).text, F_OK) != 0 &&
        !save_config(run.daemon->config, &error)) {
        log_line("%s", error.text);
    }
    converge();
}

static bool claim(struct daemon *daemon, struct error *error)
{
    size_t count;
    free(process_list_running(&daemon->site, &count));
    struct site last;
    if (count > 0 && config_load_site(layout_running_config(&daemon->site).text, &last, error) &&
        strcmp(last.run_dir.text, daemon->site.run_dir.text) != 0) {
        return error_set(error, "the set is still running with run_dir %s; stop it before changing that",
                         last.run_dir.text);
    }
    return run_dir_check_unshared(&daemon->site, error);
}

static bool start(struct daemon *daemon, struct error *error)
{
    run.daemon = daemon;
    run.again = timer_open(on_again, NULL);
    if (!save_config(daemon->config, error)) {
        return false;
    }
    run.is_fresh = adopt_running() == 0;
    want_config();
    daemon_set_ready(daemon);
    timer_start(run.again, 0);
    return true;
}

int command_run(int argc, char **argv)
{
    static const struct daemon_parts parts = {
        .role = ROLE_SUPERVISOR,
        .claim = claim,
        .start = start,
        .serve = serve,
        .tick = tick,
        .reload = reload,
        .stop = stop,
    };
    static const struct command command = {
        .usage = "dfh run",
        .summary =
            "Starts the process set, or adopts one that has lost its supervisor, and keeps it running.\n"
            "Prints `ready` once all can be served. SIGHUP reloads; SIGTERM or Ctrl-C syncs and stops.",
    };
    struct command_line line = command_parse(&command, argc, argv);
    struct error error;
    struct config *config = config_find_and_load(line.config, &error);
    if (config == NULL || !config_check_files(config, &error)) {
        config_free(config);
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    return daemon_run(&parts, config, "", 0);
}
