// SPDX-License-Identifier: GPL-2.0-or-later
/* Bandwidths are whole bytes per second inside Weft, and IEEE binary32 on the wire. */
#ifndef WEFT_BANDWIDTH_H
#define WEFT_BANDWIDTH_H

#include <stdbool.h>
#include <stdint.h>

/* 80 Pbit/s. Larger values saturate, so that the sum over any multipath set fits 64 bits. */
#define WEFT_BANDWIDTH_MAX 10000000000000000ULL
#define WEFT_BYTES_PER_MBIT 125000ULL

/* A bandwidth that may be absent. Zero is a value. */
struct weft_bandwidth {
	bool present;
	uint64_t bytes_per_s;
};

static inline struct weft_bandwidth weft_bandwidth_of(uint64_t bytes_per_s)
{
	return (struct weft_bandwidth){
		.present = true,
		.bytes_per_s = bytes_per_s < WEFT_BANDWIDTH_MAX ? bytes_per_s : WEFT_BANDWIDTH_MAX,
	};
}

static inline bool weft_bandwidth_equal(struct weft_bandwidth a, struct weft_bandwidth b)
{
	return a.present == b.present && a.bytes_per_s == b.bytes_per_s;
}

/* The lower of two, or whichever is present. */
struct weft_bandwidth weft_bandwidth_lowest(struct weft_bandwidth a, struct weft_bandwidth b);

/* To the nearest byte, but nothing positive becomes zero. */
uint64_t weft_bandwidth_round(double bytes_per_s);

uint32_t weft_bandwidth_to_float(uint64_t bytes_per_s);

/*
 * The roundest number that encodes to these bits, so that 400G comes back as 400G and not as
 * 399.99999G. Absent for NaN, infinity and negative values.
 */
struct weft_bandwidth weft_bandwidth_from_float(uint32_t bits);

struct weft_bandwidth_text {
	char text[24];
};

/* In bits per second, as ports are sold: "1200G", "2.5G", "100M"; "-" if absent. */
struct weft_bandwidth_text weft_bandwidth_format(struct weft_bandwidth bandwidth);

#endif
