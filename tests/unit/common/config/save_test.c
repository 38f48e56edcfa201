#include <stdio.h>

#include "common/base/memory.h"
#include "common/config/syntax.h"
#include "tests/unit/common/config/config_fixture.h"

/* A file name made of the bytes that the syntax gives a meaning to. */
static struct path awkward_name(unsigned *seed)
{
    static const char bytes[] = " \t\r\n;#\"'\\=:[]x0\x01\xc2\xa0";
    struct path name = {"n"};
    for (int i = rand_r(seed) % 12; i > 0; i--) {
        name.text[i] = bytes[rand_r(seed) % (sizeof bytes - 1)];
    }
    return name;
}

static void write_random_config(unsigned *seed, const char *source, const char *state_dir)
{
    static const char *const syncs[] = {"always", "1000000", "2500", "1m", "1.5ms"};
    FILE *file = fopen("dfh.conf", "w");
    fprintf(file, "[dfh]\nmax_replays = %d\n", 1 + rand_r(seed) % 256);
    syntax_write(file, "state_dir", state_dir);
    fputs("[channel c]\nschema = itch50\n", file);
    syntax_write(file, "source", path_format("file:%s", source).text);
    fprintf(file, rand_r(seed) % 2 == 0 ? "rate = %d\n" : "speed = 1.%d\n", 1 + rand_r(seed) % 999999);
    fprintf(file, "ring_size = %dK\n", 256 + rand_r(seed) % 999999);
    fprintf(file, "sync = %s\n", syncs[rand_r(seed) % COUNT_OF(syncs)]);
    fprintf(file, "date = 2020-02-%02d\n", 1 + rand_r(seed) % 29);
    fprintf(file, OPEN_CUSTOMER "spin = %dns\n", rand_r(seed) % 1000000000);
    fclose(file);
}

static void assert_same(const struct config *left, const struct config *right)
{
    assert_string_equal(left->site.state_dir.text, right->site.state_dir.text);
    assert_string_equal(left->site.run_dir.text, right->site.run_dir.text);
    assert_int_equal(left->max_replays, right->max_replays);
    assert_string_equal(left->channels->source_path, right->channels->source_path);
    assert_int_equal(left->channels->rate, right->channels->rate);
    assert_true(left->channels->speed == right->channels->speed);
    assert_int_equal(left->channels->ring_size, right->channels->ring_size);
    assert_int_equal(left->channels->store.sync_count, right->channels->store.sync_count);
    assert_int_equal(left->channels->store.sync_interval_ns, right->channels->store.sync_interval_ns);
    assert_int_equal(left->channels->date, right->channels->date);
    assert_int_equal(left->channels->digest, right->channels->digest);
    assert_int_equal(left->customers->spin_ns, right->customers->spin_ns);
    assert_int_equal(left->customers->digest, right->customers->digest);
}

static void a_saved_copy_reads_back_the_same_from_another_folder(void **state)
{
    (void)state;
    fixture_write("elsewhere/saved", "");
    for (unsigned round = 0, seed = 1; round < 200; round++) {
        struct path source = awkward_name(&seed);
        struct path state_dir = awkward_name(&seed);
        write_random_config(&seed, source.text, state_dir.text);
        struct config *original = fixture_load(NULL);
        assert_string_equal(original->channels->source_path, fixture_path(source.text).text);
        assert_string_equal(original->site.state_dir.text, fixture_path(state_dir.text).text);

        struct error error = {""};
        assert_true(config_save(original, "elsewhere/saved", &error));
        struct config *copy = config_load("elsewhere/saved", &error);
        assert_string_equal(error.text, "");
        assert_same(original, copy);
        config_free(original);
        config_free(copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_saved_copy_reads_back_the_same_from_another_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
