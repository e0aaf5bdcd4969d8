// SPDX-License-Identifier: GPL-2.0-or-later
/* weft-controller: places tenants and large flows across a fabric. Forwarding never needs it. */
#include <signal.h>
#include <stdlib.h>

#include "daemon/http.h"
#include "daemon/privileges.h"
#include "daemon/system.h"
#include "daemon/timer.h"
#include "controller/control.h"
#include "controller/dry_run.h"
#include "controller/options.h"
#include "controller/store.h"
#include "controller/web.h"

static void stop(evutil_socket_t number, short what, void *base)
{
	event_base_loopbreak(base);
}

static bool run(struct event_base *base)
{
	static struct credentials credentials;
	bool served;

	if (!credentials_read(&credentials, options.credentials))
		return false;
	if (options.serve_page && !options.dry_run &&
	    !web_open(base, &options.listen, options.password_file))
		return false;
	if (!options.dry_run)
		store_open(options.state, credentials.name);
	if (!privileges_drop(options.user) || !control_start(base, &credentials))
		return false;

	if (options.dry_run)
		dry_run_start(base);
	else
		log_line("%s is ready, as a standby", credentials.name);
	served = !event_base_dispatch(base);
	control_stop();
	return options.dry_run ? dry_run_succeeded() : served;
}

int main(int argc, char **argv)
{
	log_name = "weft-controller";
	options_parse(argc, argv);
	signal(SIGPIPE, SIG_IGN);

	struct event_base *base = must_have(event_base_new());
	struct event *signals[] = {
		must_have(evsignal_new(base, SIGTERM, stop, base)),
		must_have(evsignal_new(base, SIGINT, stop, base)),
	};
	bool succeeded;

	event_add(signals[0], NULL);
	event_add(signals[1], NULL);
	timers_open(base);
	succeeded = run(base);
	store_close();
	http_close();
	timers_close();
	event_free(signals[0]);
	event_free(signals[1]);
	event_base_free(base);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
