/* Tests of the configuration run inside a fresh folder, and name their files relative to it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/config/config.h"

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_enter, fixture_leave)

/* Sections to which a test appends its own lines. */
#define APP_CHANNEL "[channel c]\nschema = bytes\nsource = app\n"
#define FILE_CHANNEL "[channel c]\nschema = itch50\nsource = file:day.itch\n"
#define SOUP_CHANNEL "[channel c]\nschema = itch50\nsource = soup://127.0.0.1:1\n"
#define CUSTOMER_START "[customer u]\nchannel = c\nprotocol = soup\nsymbols = all\n"
#define OPEN_CUSTOMER CUSTOMER_START "listen = 127.0.0.1:9000\nauth = none\n"

struct fixture_text {
    char text[4096];
};

struct fixture_result {
    int exit_code;
    struct fixture_text out;
    struct fixture_text err;
};

int fixture_enter(void **state);
int fixture_leave(void **state);

struct path fixture_path(const char *name);
void fixture_write(const char *name, const char *text); /* creates its folder */
struct fixture_text fixture_read(const char *name);

/* These write `text` to dfh.conf, unless it is NULL, and load that file. */
struct config *fixture_load(const char *text);
void fixture_refuses(const char *text, const char *cause);

void fixture_assert_contains(const char *text, const char *part);

/* Runs a command in a child process. `words` ends with NULL. */
pid_t fixture_start(int (*command)(int, char **), const char *const *words);
struct fixture_result fixture_finish(pid_t child);
