// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/zebra/client.h"

/* This must be longer than zebra waits for the shim. */
#define REPLY_TIMEOUT_MS 4000
#define INCLUDE "| include "

DEFINE_MTYPE_STATIC(WEFT, WEFT_SHOW, "Weft show command");

PREDECL_DLIST(requests);

/* A command that awaits its reply. bgpd leaves the terminal alone meanwhile, so vty stays valid. */
struct request {
	struct requests_item item;
	uint32_t id;
	struct vty *vty;
	bool json;
	char *vrf;     /* by name, since the instance may go meanwhile */
	char *include; /* the pattern of a "| include", which bgpd drops when the command returns */
	weft_view_draw *draw;
	struct weft_view view;
	struct event *t_timeout;
};

DECLARE_DLIST(requests, struct request, item);

static struct requests_head requests = INIT_DLIST(requests);
static const Weft__Reply no_reply = WEFT__REPLY__INIT;

int weft_show_refuse(struct weft_output *out, const char *reason)
{
	weft_put_text(out, NULL, "error", reason);
	weft_say(out, "%% %s\n", reason);
	return CMD_WARNING;
}

int weft_show_refuse_command(struct vty *vty, bool json, const char *reason)
{
	struct weft_output out;

	weft_output_begin(&out, vty, json);
	weft_show_refuse(&out, reason);
	weft_output_end(&out);
	return CMD_WARNING;
}

struct bgp *weft_show_instance(struct vty *vty, const char *vrf, bool json)
{
	struct bgp *bgp = weft_bgp_named(vrf ?: VRF_DEFAULT_NAME);

	if (!bgp)
		weft_show_refuse_command(vty, json, "There is no such BGP instance");
	return bgp;
}

const char *weft_view_no_shim_reason(const struct weft_view *view)
{
	const Weft__ZebraStatus *zebra = view->reply->zebra;

	if (!zebra)
		return weft_zebra_unready_reason() ?: "zebra did not answer";
	return zebra->shim_connected  ? "weft-shim did not answer"
	       : zebra->shim_error[0] ? zebra->shim_error
				      : "weft-shim has not said hello";
}

static int draw(struct request *request, const Weft__Reply *reply)
{
	struct weft_view *view = &request->view;
	int status;

	view->bgp = weft_show_instance(request->vty, request->vrf, request->json);
	view->reply = reply;
	if (!view->bgp)
		return CMD_WARNING;

	weft_output_begin(&view->out, request->vty, request->json);
	status = request->draw(view);
	weft_output_end(&view->out);
	return status;
}

static void finish(struct request *request, const Weft__Reply *reply)
{
	int status;

	if (request->include)
		vty_set_include(request->vty, request->include);
	status = draw(request, reply);
	if (request->include)
		vty_set_include(request->vty, NULL);
	vty_finish_response(request->vty, status);

	event_cancel(&request->t_timeout);
	requests_del(&requests, request);
	XFREE(MTYPE_WEFT_SHOW, request->vrf);
	XFREE(MTYPE_WEFT_SHOW, request->include);
	XFREE(MTYPE_WEFT_SHOW, request);
}

static void on_timeout(struct event *event)
{
	finish(EVENT_ARG(event), &no_reply);
}

static void ask(const struct request *wanted, Weft__Query *query)
{
	struct request *request = XMALLOC(MTYPE_WEFT_SHOW, sizeof(*request));
	const char *pipe = wanted->vty->filter ? strstr(wanted->vty->buf, INCLUDE) : NULL;
	static uint32_t last_id;

	*request = *wanted;
	request->id = query->id = ++last_id;
	request->vrf = XSTRDUP(MTYPE_WEFT_SHOW, wanted->vrf ?: VRF_DEFAULT_NAME);
	if (pipe)
		request->include = XSTRDUP(MTYPE_WEFT_SHOW, pipe + strlen(INCLUDE));
	request->view.writes_before = weft_sets_writes();
	requests_add_tail(&requests, request);
	event_add_timer_msec(bm->master, on_timeout, request, REPLY_TIMEOUT_MS,
			     &request->t_timeout);

	weft_zebra_ask(query);
}

int weft_show(struct vty *vty, const char *vrf, bool json, weft_view_draw *draw_view,
	      Weft__Query *query, const struct weft_view *arguments)
{
	struct request request = {
		.vty = vty, .json = json, .vrf = (char *)vrf, .draw = draw_view
	};

	if (arguments)
		request.view = *arguments;
	if (!query || !weft_zebra_is_ready() || !vty_defer_response(vty))
		return draw(&request, &no_reply);

	ask(&request, query);
	return CMD_SUCCESS;
}

void weft_show_answer(const Weft__Reply *reply)
{
	struct request *request;

	frr_each_safe (requests, &requests, request)
		if (request->id == reply->id)
			finish(request, reply);
}

void weft_show_stop(void)
{
	struct request *request;

	frr_each_safe (requests, &requests, request)
		finish(request, &no_reply);
}
