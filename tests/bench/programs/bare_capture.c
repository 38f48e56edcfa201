/* The least that reads a Mold capture: a libpcap loop that finds each UDP payload, checks its number and
 * walks its messages. */
#include <net/ethernet.h>
#include <pcap/pcap.h>

#include "common/base/clock.h"
#include "tests/bench/harness/mold.h"

enum { VLAN_TAG_SIZE = 4, UDP_HEADER_SIZE = 8 };

static size_t payload_offset(const uint8_t *frame)
{
    size_t ip = ETHER_HDR_LEN;
    ip += load_be16(frame + ip - 2) == ETHERTYPE_VLAN ? VLAN_TAG_SIZE : 0;
    return ip + (size_t)(frame[ip] & 0xf) * 4 + UDP_HEADER_SIZE;
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Counts the messages in a Mold capture.", argc, argv);
    int64_t start_ns = clock_monotonic_ns();
    char reason[PCAP_ERRBUF_SIZE];
    pcap_t *capture = pcap_open_offline(job.file, reason);
    if (capture == NULL) {
        job_fail("%s", reason);
    }
    uint64_t received = 0;
    struct pcap_pkthdr *header;
    const uint8_t *frame;
    while (pcap_next_ex(capture, &header, &frame) == 1) {
        size_t mold = payload_offset(frame);
        if (packet_seq(frame + mold) != received + 1) {
            job_fail("a packet is out of sequence");
        }
        for (size_t at = mold + PACKET_HEADER_SIZE; at < header->caplen;
             at += 2 + (size_t)load_be16(frame + at)) {
            received++;
        }
    }
    consumer_finish(&job, start_ns, received, NULL);
}
