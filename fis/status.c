/* `dfh status`. */
#include <inttypes.h>
#include <stdio.h>

#include "common/base/command.h"
#include "common/base/text.h"
#include "fis/commands.h"
#include "fis/status_json.h"

static void print_counters(const struct process_view *view)
{
    for (size_t i = 0; view->is_alive && i < view->shown.counter_count; i++) {
        const struct counter_label *label = &view->shown.labels[i];
        printf("  %-16s %14" PRIu64 " %-12s %s\n", label->name, (uint64_t)view->shown.counters[i],
               label->unit, label->description);
    }
}

static void print_processes(const struct survey *survey, bool with_counters)
{
    printf("%-24s %-9s %8s %9s\n", "PROCESS", "STATE", "PID", "RESTARTS");
    for (size_t i = 0; i < survey->process_count; i++) {
        const struct process_view *view = &survey->processes[i];
        char pid[24] = "-";
        if (view->is_alive) {
            snprintf(pid, sizeof pid, "%" PRId64, view->shown.pid);
        }
        printf("%-24s %-9s %8s %9" PRIu64 "\n", process_id(&view->process).text, view->state, pid,
               view->shown.restarts);
        if (with_counters) {
            print_counters(view);
        }
    }
}

static void print_channels(const struct survey *survey)
{
    printf("\n%-24s %-9s %-10s %14s %14s\n", "CHANNEL", "STATE", "SESSION", "LAST", "STORED");
    for (size_t i = 0; i < survey->channel_count; i++) {
        struct channel_view view = survey->channels[i];
        text_defuse(view.session.name);
        printf("%-24s %-9s %-10s %14" PRIu64 " %14" PRIu64 "\n", view.name, view.state,
               view.session.ordinal != 0 ? view.session.name : "-", view.last_seq, view.stored_seq);
    }
}

static void print_customers(const struct survey *survey)
{
    printf("\n%-24s %11s %14s\n", "CUSTOMER", "CONNECTIONS", "LAG");
    for (size_t i = 0; i < survey->process_count; i++) {
        const struct process_view *view = &survey->processes[i];
        if (view->process.role == ROLE_FDA) {
            printf("%-24s %11" PRIu64 " %14" PRIu64 "\n", view->process.name,
                   survey_counter(view, "connections"), survey_counter(view, "lag"));
        }
    }
}

static void print_alarms(const struct survey *survey)
{
    size_t count = 0;
    putchar('\n');
    for (size_t i = 0; i < survey->process_count; i++) {
        const struct process_view *view = &survey->processes[i];
        for (size_t j = 0; view->is_alive && j < MONITOR_ALARMS; j++) {
            const struct alarm *alarm = &view->shown.alarms[j];
            if (alarm->name[0] != '\0') {
                printf("ALARM %s on %s since %s: %s\n", alarm->name, alarm->subject,
                       calendar_print(alarm->since_ns).text, alarm->text);
                count++;
            }
        }
    }
    if (count == 0) {
        puts("No alarms.");
    }
}

int command_status(int argc, char **argv)
{
    const char *json = NULL;
    const char *counters = NULL;
    const struct command_option options[] = {
        {"json", 0, NULL, "print JSON, counters included", &json, NULL},
        {"counters", 0, NULL, "list each process's counters", &counters, NULL},
        {0},
    };
    const struct command command = {
        "dfh status",
        "Shows processes, channels, customers and alarms. Exits 0 even while a process is down.", options, 0,
        0};
    struct command_line line = command_parse(&command, argc, argv);
    struct site site;
    struct survey survey;
    struct error error;
    if (!config_find_site(line.config, &site, &error)) {
        return command_fail(EXIT_USAGE, "%s", error.text);
    }
    if (!survey_take(&survey, &site, &error)) {
        return command_fail(EXIT_FAILED, "%s", error.text);
    }
    if (json != NULL) {
        status_print_json(&survey);
    } else {
        print_processes(&survey, counters != NULL);
        print_channels(&survey);
        print_customers(&survey);
        print_alarms(&survey);
    }
    survey_fini(&survey);
    return fflush(stdout) == 0 ? EXIT_OK : command_fail(EXIT_FAILED, "cannot write the output: %m");
}
