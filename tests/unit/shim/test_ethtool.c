// SPDX-License-Identifier: GPL-2.0-or-later
/* No virtual port counts pauses, so this program stands in for the driver. */
#include <errno.h>
#include <net/if.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <linux/ethtool.h>

#include "asic-shim/linux/ethtool.h"
#include "asic-shim/linux/netlink.h"
#include "tests/unit/support.h"

#define LOOPBACK 1

static const char *const *counters;

/* Counter n has the value 1 << n. */
int ioctl(int fd, unsigned long request, ...)
{
	struct ethtool_gstrings *names;
	struct ethtool_stats *values;
	va_list arguments;

	va_start(arguments, request);
	names = (void *)va_arg(arguments, struct ifreq *)->ifr_data;
	values = (void *)names;
	va_end(arguments);

	for (uint32_t i = 0; counters[i]; i++)
		if (names->cmd == ETHTOOL_GSTRINGS)
			strncpy((char *)names->data + (size_t)names->len++ * ETH_GSTRING_LEN,
				counters[i], ETH_GSTRING_LEN);
		else
			values->data[values->n_stats++] = 1U << i;
	return 0;
}

static void only_the_time_that_we_were_paused_counts(void **state)
{
	uint64_t paused_us;

	counters = (const char *const[]){ "rx_pause_duration_prio_3", "rx_pause_prio_3",
					  "tx_pause_duration_prio_3", "rx_prio3_pause_duration",
					  "tx_prio3_pause_duration",  NULL };
	assert_true(ethtool_paused_us(LOOPBACK, &paused_us));
	assert_int_equal(paused_us, 1 + 8);

	counters = (const char *const[]){ "rx_packets", NULL };
	assert_false(ethtool_paused_us(LOOPBACK, &paused_us));
}

static void a_port_without_fec_has_no_count(void **state)
{
	uint64_t blocks;

	assert_false(ethtool_uncorrected_blocks(LOOPBACK, &blocks));
	/* The kernel would have called a malformed request invalid. */
	assert_string_equal(netlink_reason(), strerror(EOPNOTSUPP));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_time_that_we_were_paused_counts),
		cmocka_unit_test(a_port_without_fec_has_no_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
