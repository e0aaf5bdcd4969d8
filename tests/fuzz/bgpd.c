// SPDX-License-Identifier: GPL-2.0-or-later
/* bgpd's module in a running fabric: capabilities and UPDATEs from neighbours, and ZAPI. */
#include "tests/fuzz/daemon.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "lib/workqueue.h"

#include "bgpd-plugin/policy/capability.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/zebra/client.h"
#include "frr/zapi.h"

#define MAX_STEPS 6
/* The lab configures it, and it never connects. */
#define IDLE_NEIGHBOR "172.31.0.2"

static const char *const views[] = {
	"summary",	  "neighbors",
	"links",	  "groups",
	"colors",	  "pins",
	"tenants",	  "events",
	"captures",	  "check",
	"drain",	  "route 10.2.1.2",
	"route 10.9.0.1", "flow 10.1.1.2 10.2.1.2 udp 50000 4791 qp 3",
};

static const char *const prefixes[] = { "10.9.0.0/24", "10.9.1.0/24", "10.0.0.9/32" };

static struct bgp *bgp;
static struct peer *idle_peer;
static struct vty *terminal;
static int nowhere;

/* The paths that the spines sent, whose attributes the fuzzer's routes start from. */
static struct model {
	struct peer *peer;
	struct attr *attr;
} models[2];

static void take_as_from_zebra(struct stream *fragment)
{
	stream_copy(zclient->ibuf, fragment);
	stream_set_getp(zclient->ibuf, ZEBRA_HEADER_SIZE);
	weft_zebra_message(zclient, WEFT_ZAPI_COMMAND);
	stream_reset(zclient->ibuf);
	stream_free(fragment);
}

/* The query is kept from the real zebra, and is left in the output stream. */
static void run_command(const char *text)
{
	vector words = cmd_make_strvec(text);
	int zebra = zclient->sock;

	zclient->sock = nowhere;
	fuzz_require(cmd_execute_command(words, terminal, NULL, 0) != CMD_ERR_NO_MATCH);
	zclient->sock = zebra;
	cmd_free_strvec(words);
}

static uint32_t last_query_id(void)
{
	const size_t skipped = ZEBRA_HEADER_SIZE + 1;
	Weft__Message *message =
		weft__message__unpack(NULL, stream_get_endp(zclient->obuf) - skipped,
				      STREAM_DATA(zclient->obuf) + skipped);
	uint32_t id;

	fuzz_require(message && message->body_case == WEFT__MESSAGE__BODY_QUERY);
	id = message->query->id;
	weft__message__free_unpacked(message, NULL);
	return id;
}

static void show(struct fuzz_input *input)
{
	Weft__Message message = WEFT__MESSAGE__INIT;
	Weft__Reply empty = WEFT__REPLY__INIT, *reply;
	uint8_t choice = fuzz_byte(input);
	ProtobufCBinaryData packed;
	char text[128];

	snprintf(text, sizeof(text), "show fabric %s%s", views[choice / 2 % FUZZ_COUNT(views)],
		 choice % 2 ? " json" : "");
	run_command(text);
	if (!terminal->mgmt_req_pending_cmd) {
		buffer_reset(terminal->obuf);
		return;
	}
	packed = fuzz_message(input, &weft__reply__descriptor);
	reply = weft__reply__unpack(NULL, packed.len, packed.data);
	message.body_case = WEFT__MESSAGE__BODY_REPLY;
	message.reply = reply ?: &empty;
	message.reply->id = last_query_id();
	weft_zapi_send(&message, take_as_from_zebra);
	/* This view may have more pages. */
	if (strstr(text, "groups"))
		weft_show_stop();
	fuzz_require(!terminal->mgmt_req_pending_cmd);
	weft__reply__free_unpacked(reply, NULL);
}

static void send_anything(struct fuzz_input *input)
{
	Weft__Hello hello;
	Weft__Message greeting = weft_hello_message(&hello);

	fuzz_fragment(input, fuzz_message(input, &weft__message__descriptor), take_as_from_zebra);
	/* The first may only end a message that was left open. */
	weft_zapi_send(&greeting, take_as_from_zebra);
	weft_zapi_send(&greeting, take_as_from_zebra);
}

static void send_capability(struct fuzz_input *input)
{
	uint8_t code = fuzz_byte(input), length = fuzz_byte(input) % 32;
	uint8_t *value = fuzz_octets(input, length);

	idle_peer->cap = 0;
	weft_capability_read(idle_peer, code, value, length);
	/* It is not strict, so nothing may make us refuse it. */
	fuzz_require(!weft_capability_refuse(idle_peer));
	free(value);
}

static void send_route(struct fuzz_input *input)
{
	uint8_t choice = fuzz_byte(input);
	const struct model *model = &models[choice % 2];
	size_t size = (size_t)(choice >> 5) * ECOMMUNITY_SIZE;
	uint8_t *octets = fuzz_octets(input, size);
	struct ecommunity *list = size ? ecommunity_parse(octets, size, false) : NULL;
	struct attr attr = *model->attr;
	struct prefix prefix;

	fuzz_require(str2prefix(prefixes[choice / 2 % FUZZ_COUNT(prefixes)], &prefix));
	bgp_attr_set_ecommunity(&attr, list);
	if (list)
		bgp_update(model->peer, &prefix, 0, &attr, AFI_IP, SAFI_UNICAST, ZEBRA_ROUTE_BGP,
			   BGP_ROUTE_NORMAL, NULL, NULL, 0, 0, NULL);
	else
		bgp_withdraw(model->peer, &prefix, 0, AFI_IP, SAFI_UNICAST, ZEBRA_ROUTE_BGP,
			     BGP_ROUTE_NORMAL, NULL, NULL, 0);
	ecommunity_unintern(&list);
	free(octets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const steps[])(struct fuzz_input * input) = { show, send_anything,
								    send_capability, send_route };
	struct fuzz_input input = { data, size };

	for (int i = 0; i < MAX_STEPS && input.size; i++) {
		steps[fuzz_byte(&input) % FUZZ_COUNT(steps)](&input);
		fuzz_run_events();
	}
	for (size_t i = 0; i < FUZZ_COUNT(models); i++)
		fuzz_require(peer_established(models[i].peer->connection));
	return 0;
}

static void find_models(void)
{
	struct bgp_path_info *path;
	struct bgp_dest *dest;
	struct prefix prefix;
	size_t count = 0;

	fuzz_require(str2prefix("10.2.1.0/24", &prefix));
	dest = bgp_node_lookup(bgp->rib[AFI_IP][SAFI_UNICAST], &prefix);
	fuzz_require(dest);
	for_each_path (path, dest)
		if (count < FUZZ_COUNT(models))
			models[count++] = (struct model){ path->peer, bgp_attr_intern(path->attr) };
	fuzz_require(count == FUZZ_COUNT(models));
}

void fuzz_set_up(struct event_loop *loop)
{
	/* The module is loaded after us, and only its functions can be bound late. */
	const typeof(weft_sets) *sets = dlsym(RTLD_DEFAULT, "weft_sets");
	const struct weft_set *set;
	union sockunion address;
	int silent[2];

	bgp = bgp_get_default();
	fuzz_require(sets && bgp && !str2sockunion(IDLE_NEIGHBOR, &address));
	idle_peer = peer_lookup(bgp, &address);
	nowhere = open("/dev/null", O_WRONLY);
	fuzz_require(idle_peer && nowhere >= 0 && !pipe(silent));
	find_models();
	/* So that a route is selected while its input is still running. */
	bgp->process_queue->spec.hold = 0;

	terminal = vty_new();
	terminal->type = VTY_SHELL_SERV;
	terminal->node = VIEW_NODE;
	terminal->fd = silent[0];
	terminal->wfd = nowhere;
	TAILQ_FOREACH (set, &sets->all, link)
		fuzz_suggest(set->id);
}
