// SPDX-License-Identifier: GPL-2.0-or-later
#include <nats/nats.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>

#include "bus/session.h"
#include "bus/vrf.h"
#include "core/random.h"

#define CONNECT_TIMEOUT_MS 2000
/* A server that has hung is given up after about three of these. */
#define PING_MS 1000
#define WRITE_TIMEOUT_MS 2000
#define LAST_FLUSH_MS 500
/* The pause after trying every server. As much again is jitter, so that clients spread out. */
#define RETRY_MS 500

static void deliver(struct bus *bus, struct parcel *parcel)
{
	pthread_mutex_lock(&bus->lock);
	if (!bus->inbox.first)
		eventfd_write(bus->wake_fd, 1);
	bus->overflows += !queue_add(&bus->inbox, parcel);
	pthread_mutex_unlock(&bus->lock);
}

static void report_status(struct bus *bus, enum parcel_kind kind, const char *what,
			  const char *server, const char *why)
{
	char text[sizeof(bus->last_status)];

	snprintf(text, sizeof(text), "%s %s%s%.160s", what, server, *why ? ": " : "", why);
	if (strcmp(text, bus->last_status) != 0)
		deliver(bus, parcel_new(kind, text, 0));
	memcpy(bus->last_status, text, sizeof(text));
}

static void on_message(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
		       void *bus)
{
	struct parcel *parcel = parcel_new(PARCEL_MESSAGE, natsMsg_GetSubject(message),
					   natsMsg_GetDataLength(message));

	if (parcel && parcel->size)
		memcpy(parcel->data, natsMsg_GetData(message), parcel->size);
	natsMsg_Destroy(message);
	deliver(bus, parcel);
}

static void count_callers(struct bus *bus, int change, bool lost)
{
	pthread_mutex_lock(&bus->lock);
	bus->callers += change;
	bus->lost |= lost;
	pthread_cond_signal(&bus->changed);
	pthread_mutex_unlock(&bus->lock);
}

static void on_unsubscribed(void *bus)
{
	count_callers(bus, -1, true);
}

static void on_closed(natsConnection *connection, void *bus)
{
	count_callers(bus, -1, true);
}

/* After an error, such as a forbidden subject, the connection would be up but useless. */
static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
		     void *bus)
{
	if (status != NATS_SLOW_CONSUMER)
		count_callers(bus, 0, true);
}

/* libnats would look for an IPv6 address in the server's certificate with its brackets. */
static natsStatus expect_address(natsOptions *options, const char *server)
{
	char address[BUS_URL_SIZE];

	if (sscanf(server, "tls://[%279[^]]", address) != 1)
		return NATS_OK;
	return natsOptions_SetExpectedHostname(options, address);
}

static natsStatus connect_to(struct bus *bus, const char *server, natsConnection **connection)
{
	const struct credentials *credentials = bus->config.credentials;
	natsOptions *options = NULL;
	natsStatus status = natsOptions_Create(&options);

	if (!status)
		status = natsOptions_SetURL(options, server);
	if (!status)
		status = natsOptions_SetName(options, credentials->name);
	if (!status)
		status = natsOptions_SetSecure(options, true);
	if (!status)
		status = expect_address(options, server);
	if (!status)
		status = natsOptions_SetCATrustedCertificates(options, credentials->authority);
	if (!status)
		status = natsOptions_SetCertificatesChain(options, credentials->certificate,
							  credentials->key);
	if (!status) {
		natsOptions_SetAllowReconnect(options, false);
		natsOptions_SetIgnoreDiscoveredServers(options, true);
		natsOptions_SetNoEcho(options, true);
		natsOptions_SetSendAsap(options, true);
		natsOptions_SetTimeout(options, CONNECT_TIMEOUT_MS);
		natsOptions_SetPingInterval(options, PING_MS);
		natsOptions_SetWriteDeadline(options, WRITE_TIMEOUT_MS);
		natsOptions_SetClosedCB(options, on_closed, bus);
		natsOptions_SetErrorHandler(options, on_error, bus);
		status = natsConnection_Connect(connection, options);
	}
	natsOptions_Destroy(options);
	return status;
}

static natsStatus subscribe(struct bus *bus, natsConnection *connection,
			    natsSubscription **subscriptions)
{
	natsStatus status = NATS_OK;
	const char *detail;

	for (size_t i = 0; !status && i < BUS_MAX_SUBJECTS && bus->config.subjects[i]; i++) {
		status = natsConnection_Subscribe(&subscriptions[i], connection,
						  bus->config.subjects[i], on_message, bus);
		if (!status)
			status = natsSubscription_SetOnCompleteCB(subscriptions[i], on_unsubscribed,
								  bus);
		count_callers(bus, !status, false);
	}
	/* By the time that the server answers this, it has refused what it is going to. */
	if (!status)
		status = natsConnection_FlushTimeout(connection, CONNECT_TIMEOUT_MS);
	return status ? status : natsConnection_GetLastError(connection, &detail);
}

static natsStatus send_until_lost(struct bus *bus, natsConnection *connection)
{
	natsStatus status = NATS_OK;

	pthread_mutex_lock(&bus->lock);
	while (!status && !bus->lost && (bus->outbox.first || !bus->closing)) {
		struct parcel *parcel = queue_take(&bus->outbox);

		if (!parcel) {
			pthread_cond_wait(&bus->changed, &bus->lock);
			continue;
		}
		pthread_mutex_unlock(&bus->lock);
		status = natsConnection_Publish(connection, parcel->subject, parcel->data,
						(int)parcel->size);
		free(parcel);
		pthread_mutex_lock(&bus->lock);
	}
	pthread_mutex_unlock(&bus->lock);
	return status ? status : natsConnection_FlushTimeout(connection, LAST_FLUSH_MS);
}

/* libnats puts its own file and line in front. */
static const char *describe(natsStatus status, const char *detail)
{
	const char *after_place = detail ? strstr(detail, "): ") : NULL;

	if (after_place)
		return after_place + 3;
	return detail && *detail ? detail : natsStatus_GetText(status);
}

static void run_connection(struct bus *bus, const char *server, natsConnection *connection)
{
	natsSubscription *subscriptions[BUS_MAX_SUBJECTS] = { 0 };
	const char *what = "cannot subscribe at", *detail = NULL;
	natsStatus status;

	count_callers(bus, 1, false);
	status = subscribe(bus, connection, subscriptions);
	if (!status) {
		report_status(bus, PARCEL_CONNECTED, "connected to", server, "");
		status = send_until_lost(bus, connection);
		what = "lost";
	}
	natsConnection_Close(connection);
	natsConnection_GetLastError(connection, &detail);
	report_status(bus, PARCEL_DISCONNECTED, what, server, describe(status, detail));
	for (size_t i = 0; i < BUS_MAX_SUBJECTS; i++)
		natsSubscription_Destroy(subscriptions[i]);
	natsConnection_Destroy(connection);

	pthread_mutex_lock(&bus->lock);
	while (bus->callers)
		pthread_cond_wait(&bus->changed, &bus->lock);
	bus->lost = false;
	queue_clear(&bus->outbox);
	pthread_mutex_unlock(&bus->lock);
}

/* Sleeps, but returns false as soon as the bus is closing. */
static bool pause_for(struct bus *bus, uint32_t ms)
{
	struct timespec until;
	bool is_open;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += ms * 1000000L;
	until.tv_sec += until.tv_nsec / 1000000000;
	until.tv_nsec %= 1000000000;
	pthread_mutex_lock(&bus->lock);
	while (!bus->closing &&
	       !pthread_cond_clockwait(&bus->changed, &bus->lock, CLOCK_MONOTONIC, &until))
		;
	is_open = !bus->closing;
	pthread_mutex_unlock(&bus->lock);
	return is_open;
}

void *session_run(void *argument)
{
	struct bus *bus = argument;
	struct weft_random random = { nats_NowInNanoSeconds() };
	size_t count = bus->server_count;
	size_t next = weft_random_below(&random, count), tried = 0, reported = 0;
	uint32_t pause_ms = 0;

	vrf_enter(bus->config.vrf);
	while (count && pause_for(bus, pause_ms)) {
		const char *server = bus->servers[next++ % count];
		natsConnection *connection = NULL;
		natsStatus status = connect_to(bus, server, &connection);

		if (!status) {
			run_connection(bus, server, connection);
			reported = 0;
		} else if (reported++ < count || count == 1) {
			report_status(bus, PARCEL_DISCONNECTED, "cannot connect to", server,
				      describe(status, nats_GetLastError(NULL)));
		}
		pause_ms = ++tried % count ? 0 : RETRY_MS + weft_random_below(&random, RETRY_MS);
	}
	nats_ReleaseThreadMemory();
	return NULL;
}
