// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/bond.h"
#include "core/bandwidth.h"

void weft_bond_add(struct weft_bond *bond, struct weft_speeds member, bool up)
{
	uint64_t speed = member.configured ? member.configured : member.reported;

	bond->members++;
	bond->unknown_members += !speed;
	bond->bytes_per_s += speed;
	if (!up)
		return;
	bond->live_members++;
	bond->live_bytes_per_s += speed;
	bond->live_reported_bytes_per_s += member.reported;
}

static uint64_t part_of(uint64_t speed, uint64_t part, uint64_t whole)
{
	if (!part || part >= whole)
		return speed;
	return weft_bandwidth_round((double)speed * (double)part / (double)whole);
}

uint64_t weft_bond_speed_bytes_per_s(const struct weft_bond *bond, struct weft_speeds own)
{
	if (own.configured && bond->unknown_members)
		return part_of(own.configured, bond->live_members, bond->members);
	if (own.configured)
		return part_of(own.configured, bond->live_bytes_per_s, bond->bytes_per_s);
	if (!bond->live_bytes_per_s)
		return own.reported;
	return part_of(bond->live_bytes_per_s, own.reported, bond->live_reported_bytes_per_s);
}
