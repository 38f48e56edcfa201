#include "tests/unit/common/config/config_fixture.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/memory.h"

static struct path folder;
static struct path folder_before;

int fixture_enter(void **state)
{
    (void)state;
    char name[] = "/tmp/dfh-config-XXXXXX";
    assert_non_null(getcwd(folder_before.text, sizeof folder_before.text));
    assert_non_null(mkdtemp(name));
    assert_non_null(realpath(name, folder.text));
    unsetenv("DFH_CONFIG");
    return chdir(folder.text);
}

int fixture_leave(void **state)
{
    (void)state;
    folder_remove(folder.text);
    return chdir(folder_before.text);
}

struct path fixture_path(const char *name)
{
    return path_format("%s/%s", folder.text, name);
}

void fixture_write(const char *name, const char *text)
{
    struct error error;
    struct path path = fixture_path(name);
    assert_true(folder_create(dirname(path.text), &error));
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, FILE_MODE);
    assert_true(file_write_all(fd, text, strlen(text)));
    file_close(&fd);
}

struct fixture_text fixture_read(const char *name)
{
    struct fixture_text content = {{0}};
    int fd = open(name, O_RDONLY);
    assert_true(file_read_at(fd, content.text, sizeof content.text - 1, 0) >= 0);
    file_close(&fd);
    return content;
}

static struct config *load(const char *text, struct error *error)
{
    if (text != NULL) {
        fixture_write("dfh.conf", text);
    }
    return config_load("dfh.conf", error);
}

struct config *fixture_load(const char *text)
{
    struct error error;
    struct config *config = load(text, &error);
    if (config == NULL) {
        fail_msg("refused: %s", error.text);
    }
    REQUIRE(config != NULL);
    return config;
}

void fixture_refuses(const char *text, const char *cause)
{
    struct error error;
    if (load(text, &error) != NULL) {
        fail_msg("accepted, instead of \"%s\"", cause);
    }
    fixture_assert_contains(error.text, cause);
}

void fixture_assert_contains(const char *text, const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("\"%s\" lacks \"%s\"", text, part);
    }
}

static void redirect(FILE *stream, const char *name, const char *mode)
{
    FILE *reopened = freopen(name, mode, stream);
    REQUIRE(reopened != NULL);
}

pid_t fixture_start(int (*command)(int, char **), const char *const *words)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child > 0) {
        return child;
    }
    char *argv[32] = {NULL};
    int argc = 0;
    for (; words[argc] != NULL; argc++) {
        argv[argc] = (char *)words[argc];
    }
    redirect(stdin, access("stdin", F_OK) == 0 ? "stdin" : "/dev/null", "r");
    redirect(stdout, "stdout", "w");
    redirect(stderr, "stderr", "w");
    exit(command(argc, argv));
}

struct fixture_result fixture_finish(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return (struct fixture_result){WEXITSTATUS(status), fixture_read("stdout"), fixture_read("stderr")};
}
