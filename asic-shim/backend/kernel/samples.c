// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Samples of what leaves for a gateway. The rate follows the traffic, so that a slow link has every
 * packet sampled, and a fast one costs no more. Each sample carries the rate that drew it, and
 * those that are kept also stand for those that are not, so the bytes add up whatever the rate
 * does.
 */
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>
#include <linux/rtnetlink.h>

#include "asic-shim/backend/kernel/handover.h"
#include "core/random.h"
#include "daemon/system.h"

#define TAKES_PER_S 10
#define MAX_KEPT (KERNEL_SAMPLES_PER_S / TAKES_PER_S)
/* Once not every packet can be taken, the rate changes when the samples would leave this band. */
#define FEWEST_PER_S 600.0
#define AIM_PER_S 1000.0
#define MOST_PER_S 1500.0
/* Jobs pause and resume, so the packet rate is taken to be the highest of the last 3 s. */
#define RECENT_TAKES (3 * TAKES_PER_S)
#define SHORTEST_TAKE_NS (50 * NS_PER_MS)
/* From this many packets a second, and until it has halved, they are sampled only in windows. */
#define BUSY_PER_S 50000
/* It has a line for each bound NFQUEUE, and only root may open it. */
#define QUEUES "/proc/net/netfilter/nfnetlink_queue"

struct kept {
	struct kernel_sample sample;
	uint8_t packet[BACKEND_SAMPLE_BYTES];
};

static bool watching;
static const struct kernel_sample_source *source;
static bool shuns_psample, repair_due;
static struct problem refused;

static uint32_t rate;
static double recent_per_s[RECENT_TAKES];
static bool in_windows, has_firewall;
static int queues_fd = -1;
static uint64_t taken_ns;

static struct kept kept[MAX_KEPT];
static uint32_t drawn;
static struct weft_random chance;

static void use(const struct kernel_sample_source *next)
{
	if (source == next)
		return;
	if (source)
		source->close();
	source = next && !next->open() ? next : NULL;
}

/* psample would name the VRF as the port by which a packet came. */
static bool has_vrf(void)
{
	const struct shadow_port *port;

	index_each (&shadow.ports, port)
		if (port->table != RT_TABLE_MAIN)
			return true;
	return false;
}

static bool try_source(const struct kernel_sample_source *next,
		       const struct kernel_sampling *sampling)
{
	use(next);
	return source && !source->configure(sampling, repair_due);
}

/* nftables takes no change while it is paused. Leaving psample is slow, so it is for good. */
static void configure(void)
{
	struct kernel_sampling sampling = { rate, { .compare = index_compare_u32 } };

	if (!kernel_window_is_open() || kernel_predecessor_exists())
		return;
	kernel_gateway_ports(&sampling.ifindexes);
	shuns_psample =
		shuns_psample || in_windows || has_vrf() || !try_source(&kernel_psample, &sampling);
	problem_clear(&refused);
	if (shuns_psample && !try_source(&kernel_nflog, &sampling))
		problem_raise(&refused,
			      "large flows cannot be found, as neither psample nor NFLOG works: %s",
			      netlink_reason());
	repair_due = false;
	index_remove_all(&sampling.ifindexes);
}

static void set_windows(bool wanted)
{
	in_windows = wanted;
	kernel_windows_set(wanted ? configure : NULL);
}

void kernel_samples_open(void)
{
	queues_fd = open(QUEUES, O_RDONLY | O_CLOEXEC);
}

void kernel_samples_close(void)
{
	kernel_watch_flows(false);
	if (queues_fd >= 0)
		close(queues_fd);
	queues_fd = -1;
}

/* If the list cannot be read, it still shows that something has loaded the queues' module. */
static bool may_have_nfqueue(void)
{
	char first;

	return queues_fd >= 0 ? pread(queues_fd, &first, 1, 0) > 0 : !access(QUEUES, F_OK);
}

static void look_for_firewall(void)
{
	has_firewall = nftables_has_other_tables() || may_have_nfqueue();
}

int kernel_watch_flows(bool enabled)
{
	if (enabled == watching)
		return 0;
	watching = enabled;
	set_windows(false);
	kernel_windows_take_open_ns();
	shuns_psample = false;
	rate = 1;
	memset(recent_per_s, 0, sizeof(recent_per_s));
	chance.state = taken_ns = monotonic_ns();
	problem_clear(&refused);
	if (enabled) {
		look_for_firewall();
		configure();
	} else {
		use(NULL);
	}
	return 0;
}

void kernel_samples_audit(void)
{
	if (!watching)
		return;
	look_for_firewall();
	repair_due = true;
	configure();
}

/* Reservoir sampling: each that is drawn has the same chance to be kept. */
static void keep(const struct kernel_sample *sample)
{
	uint32_t at = drawn < MAX_KEPT ? drawn : weft_random_below(&chance, drawn + 1);

	drawn++;
	if (at >= MAX_KEPT)
		return;
	kept[at] = (struct kept){ .sample = *sample };
	kept[at].sample.size =
		sample->size < BACKEND_SAMPLE_BYTES ? sample->size : BACKEND_SAMPLE_BYTES;
	memcpy(kept[at].packet, sample->packet, kept[at].sample.size);
}

static uint64_t frame_bytes(const struct kept *one)
{
	const uint8_t *ip = one->packet;
	uint32_t family = ip[0] >> 4;
	uint32_t length = family == WEFT_IPV4 ? ip[2] << 8 | ip[3] : ip[4] << 8 | ip[5];

	/* An offloaded packet that is too long for the field has 0 there. */
	length = (length ?: UINT16_MAX) + (family == WEFT_IPV4 ? 0 : 40);
	return kernel_frame_bytes(one->sample.out_ifindex, family,
				  family == WEFT_IPV4 ? ip[9] : ip[6],
				  (struct backend_counter){ 1, length });
}

static double recent_peak(double packets_per_s)
{
	static size_t oldest;

	recent_per_s[oldest] = packets_per_s;
	oldest = (oldest + 1) % RECENT_TAKES;
	for (size_t i = 0; i < RECENT_TAKES; i++)
		packets_per_s = fmax(packets_per_s, recent_per_s[i]);
	return packets_per_s;
}

/*
 * Each window changes nftables, and a program that lists a large firewall starts again at each
 * change. Each also removes a hook, which drops the packets in every NFQUEUE. So beside a firewall,
 * whose hooks cost more than ours, there are no windows.
 */
static void follow(double packets, double span_ns)
{
	double packets_per_s = recent_peak(packets * NS_PER_S / fmax(span_ns, SHORTEST_TAKE_NS));
	double drawn_from_per_s;

	set_windows(!has_firewall && packets_per_s > (in_windows ? BUSY_PER_S / 2 : BUSY_PER_S));
	drawn_from_per_s = packets_per_s * (in_windows ? KERNEL_WINDOW_SHARE : 1);
	if (drawn_from_per_s > (rate == 1 ? KERNEL_SAMPLES_PER_S : rate * MOST_PER_S) ||
	    drawn_from_per_s < rate * FEWEST_PER_S)
		rate = fmin(fmax(round(drawn_from_per_s / AIM_PER_S), 1), INT32_MAX);
}

void kernel_samples_take(void (*take)(const struct backend_sample *sample))
{
	double packets = 0, open_ns, span_ns, drawn_in_all;
	uint64_t now_ns = monotonic_ns();
	size_t count;

	if (!source)
		return;
	drawn = 0;
	drawn_in_all = source->read(keep);
	drawn_in_all += drawn;
	open_ns = kernel_windows_take_open_ns();
	span_ns = now_ns - taken_ns;
	taken_ns = now_ns;
	if (in_windows)
		drawn_in_all *= span_ns / fmax(open_ns, NS_PER_MS);

	count = drawn < MAX_KEPT ? drawn : MAX_KEPT;
	for (const struct kept *one = kept; one < kept + count; one++) {
		const struct kernel_sample *sample = &one->sample;
		double stands_for = sample->rate * drawn_in_all / (double)count;

		packets += stands_for;
		if (sample->size && sample->in_ifindex)
			take(&(struct backend_sample){ sample->in_ifindex, sample->out_ifindex,
						       llround(stands_for * frame_bytes(one)),
						       one->packet, sample->size });
	}
	follow(packets, span_ns);
	configure();
}
