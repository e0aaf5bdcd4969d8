// SPDX-License-Identifier: GPL-2.0-or-later
/* What comes through NATS: telemetry as far as the plan and the page, and all the rest. */
#include "controller/flows.h"
#include "controller/history.h"
#include "controller/job_view.h"
#include "controller/jobs.h"
#include "controller/peers.h"
#include "controller/state.h"
#include "controller/tenants.h"
#include "tests/fuzz/message.h"

#define LEAVES 2
#define SWITCHES 4
#define ROUNDS 3

static void require_printable(const char *text)
{
	fuzz_require(strlen(text) <= FABRIC_MAX_TEXT);
	for (; *text; text++)
		fuzz_require(*text >= ' ' && *text <= '~');
}

static void parse_decisions(ProtobufCBinaryData packed)
{
	Weft__Fabric__Decisions *message;

	if (fabric_parse_decisions(packed.data, packed.len, &message) != FABRIC_ACCEPTED) {
		fuzz_require(!message);
		return;
	}
	if (message->question) {
		fuzz_require(fabric_packet_is_valid(message->question->packet));
		fabric_free(message);
		return;
	}
	fuzz_require(message->report && message->lease_ms <= FABRIC_MAX_LEASE_MS);
	require_printable(message->controller);
	for (size_t i = 0; i < message->n_classes; i++)
		require_printable(message->classes[i]->reason);
	for (size_t i = 0; i < message->n_flows; i++)
		require_printable(message->flows[i]->reason);
	fabric_free(message);
}

/* A sound report of one switch of a small fabric, which is merged into the input's. */
static size_t pack_frame(uint8_t *packed, uint32_t number, uint64_t now_ms)
{
	Weft__Fabric__Stamp stamp = fabric_stamp_message(&(struct weft_stamp){ 1, now_ms, now_ms });
	Weft__Fabric__Telemetry report = WEFT__FABRIC__TELEMETRY__INIT;
	Weft__Fabric__Link links[LEAVES], *list[LEAVES];

	for (uint32_t i = 0; i < LEAVES; i++) {
		weft__fabric__link__init(list[i] = &links[i]);
		links[i].ifindex = 1 + i;
		links[i].neighbor_id = 1 + i + (number < LEAVES ? LEAVES : 0);
		links[i].color = 1 + (number < LEAVES ? i : number - LEAVES);
		links[i].up = true;
		links[i].speed_bytes_per_s = 100;
	}
	report.stamp = &stamp;
	report.router_id = 1 + number;
	report.links = list;
	report.n_links = LEAVES;
	return weft__fabric__telemetry__pack(&report, packed);
}

static void receive(struct fuzz_input *input, uint32_t number, uint64_t now_ms)
{
	static uint8_t packed[2 * FUZZ_MAX_MESSAGE_SIZE];
	ProtobufCBinaryData own = fuzz_message(input, &weft__fabric__telemetry__descriptor);
	size_t size = own.len;

	memcpy(packed, own.data, size);
	if (fuzz_byte(input) < 0xf0)
		size += pack_frame(packed + size, number, now_ms);
	switches_receive((char[]){ 'a' + number, 0 }, packed, size, now_ms);
}

static void check_decisions(const struct reporter *reporter)
{
	for (size_t i = 0; reporter->report && i < reporter->report->n_classes; i++) {
		uint32_t number = reporter->classes[i].color;
		const Weft__Fabric__Color *color = color_find(reporter->report, number);

		require_printable(reporter->classes[i].reason);
		if (number && reporter->classes[i].ordered_ms)
			fuzz_require(color && !color->exclusive &&
				     reporter->report->classes[i]->automatic);
	}
}

static void plan(uint64_t now_ms)
{
	struct model model;

	model_build(&model);
	tenants_place(&model, 1000, now_ms);
	flows_place(&model, now_ms);
	for (uint32_t leaf = 0; leaf < model.lanes.leaves; leaf++)
		check_decisions(model.leaves[leaf].node->reporter);
	model_free(&model);
}

/* It has whatever addresses the first switch's flows have. */
static void add_job(uint32_t priority)
{
	const struct reporter *reporter = index_find(&switches.all, "a");
	Weft__Fabric__HostAddress host = WEFT__FABRIC__HOST_ADDRESS__INIT, *list = &host;
	Weft__Fabric__Job job = WEFT__FABRIC__JOB__INIT;

	job.id = "job";
	job.priority = priority;
	job.addresses = &list;
	job.n_addresses = 1;
	for (size_t i = 0; reporter && reporter->report && i < reporter->report->n_flows; i++) {
		host.address = reporter->report->flows[i]->source;
		fuzz_require(!host.address.len || !jobs_add(&job));
	}
}

static void parse_request(ProtobufCBinaryData packed)
{
	Weft__Fabric__Request *request;

	if (fabric_parse_request(packed.data, packed.len, &request) == FABRIC_ACCEPTED &&
	    request->command == WEFT__FABRIC__REQUEST__COMMAND__JOB_ADD) {
		require_printable(request->job->name);
		fuzz_require(!request->job->n_addresses || !jobs_add(request->job));
		fuzz_require(!jobs_remove(request->job->id));
	}
	fabric_free(request);
}

static void run_controller(struct fuzz_input *input)
{
	json_object *state = json_object_new_object();
	uint64_t now_ms = 1000;

	for (int round = 0; round < ROUNDS && input->size; round++) {
		for (uint32_t number = 0; number < SWITCHES; number++)
			receive(input, number, now_ms);
		add_job(fuzz_byte(input) % 2);
		plan(now_ms);
		now_ms += 500 + 50 * fuzz_byte(input);
		switches_expire(5000, now_ms);
	}
	state_add_fabric(state, now_ms);
	state_add_findings(state, 10);
	job_views_list(state, 1);
	json_object_put(state);
	jobs_remove("job");
	history_save(10);
	switches_free();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	uint8_t kind = fuzz_byte(&input) % 8;

	if (kind == 0) {
		parse_decisions(fuzz_message(&input, &weft__fabric__decisions__descriptor));
	} else if (kind == 1) {
		ProtobufCBinaryData packed =
			fuzz_message(&input, &weft__fabric__heartbeat__descriptor);
		Weft__Fabric__Heartbeat *heartbeat;

		if (fabric_parse_heartbeat(packed.data, packed.len, &heartbeat) == FABRIC_ACCEPTED)
			fuzz_require(heartbeat->stamp);
		fabric_free(heartbeat);
	} else if (kind == 2) {
		parse_request(fuzz_message(&input, &weft__fabric__request__descriptor));
	} else {
		run_controller(&input);
	}
	return 0;
}

int main(void)
{
	peers_start("controller1", 0);
	fuzz_run();
}
