/* Turns the BinaryFILE on standard input into a capture like one of Nasdaq's multicast: VLAN-tagged Mold
 * packets of three messages on average, of which most hold fewer and a few many more. */
#include <pcap/pcap.h>
#include <unistd.h>

#include "common/base/random.h"
#include "tests/bench/harness/mold.h"

enum { MEAN_PACKING = 3, IP_OFFSET = 18, UDP_OFFSET = 38, MOLD_OFFSET = 46, FULL_SIZE = 1350 };

/* clang-format off */
static uint8_t frame[MOLD_OFFSET + FULL_SIZE + 2 + UINT16_MAX] = {
    1, 0, 0x5e, 54, 12, 111,  2, 0, 0, 0, 0, 1,  0x81, 0, 0, 7,  8, 0,      /* Ethernet */
    0x45, 0, 0, 0,  0, 0, 0x40, 0,  64, 17, 0, 0,  10, 0, 0, 1,  233, 54, 12, 111, /* IPv4 */
    0xc0, 0, 0x67, 0x6d,                                                    /* UDP, to port 26477 */
};
/* clang-format on */

/* Returns the size of the record read, or 0 at the end. */
static size_t read_record(uint8_t *to)
{
    if (fread(to, 2, 1, stdin) != 1) {
        return 0;
    }
    if (fread(to + 2, load_be16(to), 1, stdin) != 1) {
        job_fail("the input ends inside a message");
    }
    return 2 + (size_t)load_be16(to);
}

static void dump(pcap_dumper_t *dumper, uint64_t seq, uint64_t count, size_t size)
{
    enum { OPEN_S = 1692711000, US_PER_S = 1000000 };
    packet_put_header(frame + MOLD_OFFSET, seq, count);
    store_be16(frame + IP_OFFSET + 2, (uint16_t)(size - IP_OFFSET));
    store_be16(frame + UDP_OFFSET + 4, (uint16_t)(size - UDP_OFFSET));
    struct pcap_pkthdr header = {.ts = {OPEN_S + (time_t)(seq / US_PER_S), (suseconds_t)(seq % US_PER_S)},
                                 .caplen = (uint32_t)size,
                                 .len = (uint32_t)size};
    pcap_dump((u_char *)dumper, &header, frame);
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Writes a Mold capture of the BinaryFILE on standard input.", argc, argv);
    pcap_t *format = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
    pcap_dumper_t *dumper = pcap_dump_open(format, job.file);
    if (dumper == NULL) {
        job_fail("%s", pcap_geterr(format));
    }
    struct random random = {1};
    uint64_t seq = 1;
    uint64_t count = 0;
    size_t size = MOLD_OFFSET + PACKET_HEADER_SIZE;
    for (size_t record_size; (record_size = read_record(frame + size)) > 0;) {
        size += record_size;
        count++;
        if (random_below(&random, MEAN_PACKING) == 0 || size >= FULL_SIZE) {
            dump(dumper, seq, count, size);
            seq += count;
            count = 0;
            size = MOLD_OFFSET + PACKET_HEADER_SIZE;
        }
    }
    dump(dumper, seq, count, size);
    if (pcap_dump_flush(dumper) != 0 || fsync(fileno(pcap_dump_file(dumper))) != 0) {
        job_fail("cannot write %s: %m", job.file);
    }
    job_say("saved");
    job_linger();
}
