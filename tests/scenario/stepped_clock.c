/* Preloaded into a process set, it moves the wall clock by the seconds in the file $DFH_TEST_CLOCK, so that a
 * test can step it without touching the machine's. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *step_s;

__attribute__((constructor)) static void map_step(void)
{
    const char *path = getenv("DFH_TEST_CLOCK");
    int fd = path != NULL ? open(path, O_RDONLY) : -1;
    step_s = mmap(NULL, sizeof *step_s, PROT_READ, MAP_SHARED, fd, 0);
    if (step_s == MAP_FAILED) {
        abort();
    }
    close(fd);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_id == CLOCK_REALTIME && step_s != NULL) {
        tp->tv_sec += *step_s;
    }
    return result;
}
