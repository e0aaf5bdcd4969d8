// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/show/show.h"

#include "lib/buffer.h"

#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/zebra/client.h"

/* This must be longer than zebra waits for the shim. */
#define REPLY_TIMEOUT_MS 4000
#define INCLUDE "| include "
#define SETS_PER_PAGE 4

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
	struct event *t_next; /* the end of the wait for a reply, or the next page */

	uint32_t *set_ids; /* if it comes in pages */
	size_t sets_left;  /* after this page */
	struct weft_pages pages;
};

DECLARE_DLIST(requests, struct request, item);

static struct requests_head requests = INIT_DLIST(requests);
static const Weft__Reply no_reply = WEFT__REPLY__INIT;

int weft_show_refuse(struct weft_output *out, const char *reason)
{
	weft_put_text(out, NULL, "error", reason);
	weft_say(out, "%% %s\n", reason);
	return WEFT_SHOW_FAILED;
}

int weft_show_refuse_command(struct vty *vty, bool json, const char *reason)
{
	struct weft_output out;

	weft_output_begin(&out, vty, json);
	weft_show_refuse(&out, reason);
	weft_output_end(&out);
	return WEFT_SHOW_FAILED;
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
		return WEFT_SHOW_FAILED;

	weft_output_begin(&view->out, request->vty, request->json);
	status = request->draw(view);
	weft_output_end_page(&view->out, &request->pages, !request->sets_left);
	return status;
}

static void finish(struct request *request, int status)
{
	event_cancel(&request->t_next);
	vty_finish_response(request->vty, status);
	requests_del(&requests, request);
	XFREE(MTYPE_WEFT_SHOW, request->set_ids);
	XFREE(MTYPE_WEFT_SHOW, request->vrf);
	XFREE(MTYPE_WEFT_SHOW, request->include);
	XFREE(MTYPE_WEFT_SHOW, request);
}

static void turn_page(struct event *event);

static void answer(struct request *request, const Weft__Reply *reply)
{
	int status;

	request->id = 0;
	event_cancel(&request->t_next);
	if (request->include)
		vty_set_include(request->vty, request->include);
	status = draw(request, reply);
	if (request->include)
		vty_set_include(request->vty, NULL);
	if (status == CMD_SUCCESS && request->sets_left)
		event_add_write(bm->master, turn_page, request, request->vty->wfd,
				&request->t_next);
	else
		finish(request, status);
}

static void on_timeout(struct event *event)
{
	answer(EVENT_ARG(event), &no_reply);
}

static void ask(struct request *request, Weft__Query *query)
{
	static uint32_t last_id;

	request->id = query->id = ++last_id;
	request->view.writes_before = weft_sets_writes();
	event_add_timer_msec(bm->master, on_timeout, request, REPLY_TIMEOUT_MS, &request->t_next);
	weft_zebra_ask(query);
}

/* Returns false if there is nobody to ask for its counters. */
static bool ask_for_page(struct request *request)
{
	struct weft_view *view = &request->view;
	Weft__Query query = WEFT__QUERY__INIT;

	if (!weft_zebra_is_ready() || view->lacks_counters)
		return false;
	query.set_ids = view->set_ids;
	query.n_set_ids = view->set_count;
	ask(request, &query);
	return true;
}

static void next_page(struct request *request)
{
	request->view.set_ids += request->view.set_count;
	request->view.set_count = MIN(request->sets_left, (size_t)SETS_PER_PAGE);
	request->sets_left -= request->view.set_count;
}

/* The terminal takes each page before the next is drawn, so that a slow one costs no memory. */
static void turn_page(struct event *event)
{
	struct request *request = EVENT_ARG(event);
	buffer_status_t flushed = buffer_flush_available(request->vty->obuf, request->vty->wfd);

	if (flushed == BUFFER_ERROR) {
		finish(request, WEFT_SHOW_FAILED);
	} else if (flushed == BUFFER_PENDING) {
		event_add_write(bm->master, turn_page, request, request->vty->wfd,
				&request->t_next);
	} else {
		next_page(request);
		if (!ask_for_page(request))
			answer(request, &no_reply);
	}
}

/* Makes a copy that outlives the command. */
static struct request *keep(const struct request *wanted)
{
	struct request *request = XMALLOC(MTYPE_WEFT_SHOW, sizeof(*request));
	const char *pipe = wanted->vty->filter ? strstr(wanted->vty->buf, INCLUDE) : NULL;

	*request = *wanted;
	request->vrf = XSTRDUP(MTYPE_WEFT_SHOW, wanted->vrf ?: VRF_DEFAULT_NAME);
	if (pipe)
		request->include = XSTRDUP(MTYPE_WEFT_SHOW, pipe + strlen(INCLUDE));
	requests_add_tail(&requests, request);
	return request;
}

int weft_show_sets(struct vty *vty, const char *vrf, bool json, weft_view_draw *draw_view)
{
	struct request *kept,
		request = { .vty = vty, .json = json, .vrf = (char *)vrf, .draw = draw_view };
	const struct bgp *bgp = weft_show_instance(vty, vrf, json);
	const struct weft_set *set;
	size_t count = 0;
	int status;

	if (!bgp)
		return WEFT_SHOW_FAILED;
	request.set_ids = XMALLOC(MTYPE_WEFT_SHOW, (weft_sets.count + 1) * sizeof(uint32_t));
	request.view.set_ids = request.set_ids;
	TAILQ_FOREACH (set, &weft_sets.all, link)
		if (set->paths->vrf_id == bgp->vrf_id)
			request.set_ids[count++] = set->id;

	if ((weft_zebra_is_ready() || count > SETS_PER_PAGE) && vty_defer_response(vty)) {
		kept = keep(&request);
		kept->sets_left = count;
		next_page(kept);
		if (!ask_for_page(kept))
			event_add_event(bm->master, on_timeout, kept, 0, &kept->t_next);
		return CMD_SUCCESS;
	}
	request.view.set_count = count;
	status = draw(&request, &no_reply);
	XFREE(MTYPE_WEFT_SHOW, request.set_ids);
	return status;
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

	ask(keep(&request), query);
	return CMD_SUCCESS;
}

void weft_show_answer(const Weft__Reply *reply)
{
	struct request *request;

	frr_each_safe (requests, &requests, request)
		if (request->id && request->id == reply->id)
			answer(request, reply);
}

void weft_show_stop(void)
{
	struct request *request;

	frr_each_safe (requests, &requests, request)
		finish(request,
		       weft_show_refuse_command(request->vty, request->json, "bgpd is stopping"));
}
