// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/state/neighbors.h"

#include "bgpd-plugin/shim/exclusive.h"

struct color_message {
	Weft__ExclusiveColor color;
	uint32_t class_ids[WEFT_MAX_COLORS];
	uint32_t ifindexes[];
};

struct prefix_message {
	Weft__ColoredPrefix colored;
	Weft__Prefix prefix;
	uint32_t class_ids[2];
};

/* The port by which a session's routes lead. A multihop session may be on a loopback. */
static const struct interface *port_of(const struct peer *peer)
{
	const struct interface *port;

	if (!CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE) ||
	    !(peer->afc[AFI_IP][SAFI_UNICAST] || peer->afc[AFI_IP6][SAFI_UNICAST] ||
	      peer->afc[AFI_IP][SAFI_LABELED_UNICAST] || peer->afc[AFI_IP6][SAFI_LABELED_UNICAST]))
		return NULL;
	port = weft_peer_last_port(peer);
	return port && port->ifindex && !if_is_loopback(port) ? port : NULL;
}

/* A port that also has a session of another colour, or of none, must carry that one's traffic. */
static bool has_only_color(struct bgp *bgp, const struct interface *port, uint32_t number)
{
	struct listnode *node;
	struct peer *peer;

	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer))
		if (port_of(peer) == port && weft_peer_color(peer) != number)
			return false;
	return true;
}

const struct interface *weft_exclusive_unguarded_port(const struct peer *peer)
{
	const struct weft_color *color = weft_palette_find(
		&weft_config_of(peer->bgp)->colors.palette, weft_peer_color(peer));
	const struct interface *port = color && color->exclusive ? port_of(peer) : NULL;

	return port && !has_only_color(peer->bgp, port, color->number) ? port : NULL;
}

static void add_port(Weft__ExclusiveColor *message, uint32_t ifindex)
{
	for (size_t i = 0; i < message->n_ifindexes; i++)
		if (message->ifindexes[i] == ifindex)
			return;
	message->ifindexes[message->n_ifindexes++] = ifindex;
}

static bool falls_back_to(const struct weft_palette *palette, const struct weft_color *from,
			  const struct weft_color *to)
{
	for (size_t steps = 0; steps < WEFT_MAX_FALLBACKS; steps++) {
		if (!from || from->fallback != WEFT_FALLBACK_COLOR)
			break;
		from = weft_palette_find(palette, from->fallback_color);
		if (from == to)
			return true;
	}
	return false;
}

static void add_color(Weft__RuleList *list, struct bgp *bgp, const struct weft_color *color)
{
	const struct weft_palette *palette = &weft_config_of(bgp)->colors.palette;
	struct color_message *parts =
		XMALLOC(MTYPE_TMP, sizeof(*parts) + listcount(bgp->peer) * sizeof(uint32_t));
	Weft__ExclusiveColor *message = &parts->color;
	struct listnode *node;
	struct peer *peer;

	weft__exclusive_color__init(message);
	message->ifindexes = parts->ifindexes;
	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer)) {
		const struct interface *port = port_of(peer);

		if (port && weft_peer_color(peer) == color->number &&
		    has_only_color(bgp, port, color->number))
			add_port(message, port->ifindex);
	}
	if (!message->n_ifindexes) {
		XFREE(MTYPE_TMP, parts);
		return;
	}

	message->class_ids = parts->class_ids;
	message->class_ids[message->n_class_ids++] = color->class_id;
	for (size_t i = 0; i < palette->count; i++)
		if (&palette->colors[i] != color &&
		    falls_back_to(palette, &palette->colors[i], color))
			message->class_ids[message->n_class_ids++] = palette->colors[i].class_id;

	list->exclusive_colors = XREALLOC(MTYPE_TMP, list->exclusive_colors,
					  (list->n_exclusive_colors + 1) * sizeof(void *));
	list->exclusive_colors[list->n_exclusive_colors++] = message;
}

/* Lists the classes of the exclusive colours that a line names. "all" names none. */
static size_t exclusive_classes(const struct weft_palette *palette,
				const struct weft_origin_colors *choice, uint32_t class_ids[2])
{
	const uint32_t numbers[] = { choice->primary, choice->backup };
	size_t count = 0;

	for (size_t i = 0; i < array_size(numbers); i++) {
		const struct weft_color *color = weft_palette_find(palette, numbers[i]);

		if (color && color->exclusive)
			class_ids[count++] = color->class_id;
	}
	return count;
}

/* The longest prefix counts, so a line matters unless it comes after the last exclusive one. */
static void add_prefixes(Weft__RuleList *list, const struct weft_color_config *colors)
{
	size_t count = colors->advertise_count;
	uint32_t unused[2];

	while (count &&
	       !exclusive_classes(&colors->palette, &colors->advertise[count - 1].colors, unused))
		count--;
	list->own_prefixes = XREALLOC(MTYPE_TMP, list->own_prefixes,
				      (list->n_own_prefixes + count + 1) * sizeof(void *));
	for (size_t i = 0; i < count; i++) {
		struct prefix_message *parts = XMALLOC(MTYPE_TMP, sizeof(*parts));

		weft__colored_prefix__init(&parts->colored);
		parts->prefix = weft_prefix_message(&colors->advertise[i].prefix);
		parts->colored.prefix = &parts->prefix;
		parts->colored.class_ids = parts->class_ids;
		parts->colored.n_class_ids = exclusive_classes(
			&colors->palette, &colors->advertise[i].colors, parts->class_ids);
		list->own_prefixes[list->n_own_prefixes++] = &parts->colored;
	}
}

void weft_exclusive_put(Weft__RuleList *list)
{
	struct listnode *node;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp)) {
		const struct weft_config *config = weft_config_of(bgp);
		const struct weft_palette *palette = &config->colors.palette;
		size_t before = list->n_exclusive_colors;

		for (size_t i = 0; i < palette->count && weft_config_is_active(config); i++)
			if (palette->colors[i].exclusive)
				add_color(list, bgp, &palette->colors[i]);
		if (list->n_exclusive_colors > before)
			add_prefixes(list, &config->colors);
	}
}

void weft_exclusive_free(Weft__RuleList *list)
{
	for (size_t i = 0; i < list->n_exclusive_colors; i++)
		XFREE(MTYPE_TMP, list->exclusive_colors[i]);
	for (size_t i = 0; i < list->n_own_prefixes; i++)
		XFREE(MTYPE_TMP, list->own_prefixes[i]);
	XFREE(MTYPE_TMP, list->exclusive_colors);
	XFREE(MTYPE_TMP, list->own_prefixes);
}
