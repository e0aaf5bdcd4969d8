// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/system.h"
#include "controller/history.h"
#include "controller/job_view.h"
#include "controller/jobs.h"
#include "controller/peers.h"
#include "controller/requests.h"
#include "controller/state.h"
#include "controller/traces.h"

#define PART_BYTES (FABRIC_MAX_BYTES / 2)
#define MAX_ROWS 10000

struct asker {
	struct bus *bus;
	uint64_t id;
	char name[FABRIC_MAX_NAME + 1];
};

/* Frees the asker. */
static void reply(json_object *answer, void *context)
{
	Weft__Fabric__Reply message = WEFT__FABRIC__REPLY__INIT;
	struct asker *asker = context;
	size_t left;

	message.id = asker->id;
	message.json.data = must_have(
		(void *)json_object_to_json_string_length(answer, JSON_C_TO_STRING_PLAIN, &left));
	for (; left; message.part++) {
		message.json.data += message.json.len;
		message.json.len = MIN(left, PART_BYTES);
		left -= message.json.len;
		message.is_last = !left;
		bus_publish(asker->bus, FABRIC_REPLIES, asker->name, &message.base);
	}
	free(asker);
}

/* Returns why it failed, or NULL. */
static const char *change_jobs(const Weft__Fabric__Request *request)
{
	if (request->command == WEFT__FABRIC__REQUEST__COMMAND__JOB_ADD)
		return jobs_add(request->job);
	if (request->command == WEFT__FABRIC__REQUEST__COMMAND__JOB_REMOVE)
		return jobs_remove(request->job->id);
	return NULL;
}

static void describe(json_object *answer, const Weft__Fabric__Request *request)
{
	switch (request->command) {
	case WEFT__FABRIC__REQUEST__COMMAND__CHECK:
		state_add_findings(answer, MAX_ROWS);
		break;
	case WEFT__FABRIC__REQUEST__COMMAND__TOPOLOGY:
		state_add_topology(answer);
		break;
	case WEFT__FABRIC__REQUEST__COMMAND__EVENTS:
		history_describe(answer,
				 (struct history_filter){ request->since_s, request->switch_name,
							  request->with_moves, MAX_ROWS });
		break;
	case WEFT__FABRIC__REQUEST__COMMAND__JOB_LIST:
		job_views_list(answer, MAX_JOBS);
		break;
	case WEFT__FABRIC__REQUEST__COMMAND__JOB_SHOW:
		job_view_describe(answer, request->job->id);
		break;
	case WEFT__FABRIC__REQUEST__COMMAND__JOB_ADD:
	case WEFT__FABRIC__REQUEST__COMMAND__JOB_REMOVE:
		break;
	default:
		put_text(answer, "error", "the controller is too old for that");
	}
}

static void answer_request(struct asker *asker, const Weft__Fabric__Request *request,
			   const char *error)
{
	json_object *answer;

	if (request->command == WEFT__FABRIC__REQUEST__COMMAND__TRACE) {
		traces_start(asker->bus, request->packet, request->switch_name, reply, asker);
		return;
	}
	answer = json_object_new_object();
	if (error)
		put_text(answer, "error", error);
	describe(answer, request);
	reply(answer, asker);
	json_object_put(answer);
}

void requests_receive(struct bus *bus, const char *name, const void *data, size_t size)
{
	Weft__Fabric__Request *request = NULL;
	const char *error;

	if (!fabric_name_is_valid(name) ||
	    fabric_parse_request(data, size, &request) != FABRIC_ACCEPTED)
		return;
	error = change_jobs(request);
	if (we_are_active()) {
		struct asker *asker = must_calloc(1, sizeof(*asker));

		*asker = (struct asker){ .bus = bus, .id = request->id };
		snprintf(asker->name, sizeof(asker->name), "%s", name);
		answer_request(asker, request, error);
	}
	fabric_free(request);
}
