// SPDX-License-Identifier: GPL-2.0-or-later
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "daemon/arguments.h"
#include "daemon/system.h"
#include "bus/session.h"

#define SCHEME "tls://"
/* After this many messages, the loop's timers get their turn. */
#define PARCELS_AT_ONCE 256

static bool is_host_and_port(const char *text, size_t length)
{
	size_t host = *text == '[' ? 2 + strspn(text + 1, "0123456789abcdefABCDEF:.")
				   : strcspn(text, ":,/@ ");
	unsigned long port;
	char *end;

	if (!host || host > length || (*text == '[' && text[host - 1] != ']'))
		return false;
	if (host == length)
		return true;
	port = strtoul(text + host + 1, &end, 10);
	return text[host] == ':' && end == text + length && port && port <= UINT16_MAX;
}

/* Returns how many there are, or 0 if one is malformed. */
static size_t split_servers(const char *list, char servers[BUS_MAX_SERVERS][BUS_URL_SIZE])
{
	for (size_t count = 0; count < BUS_MAX_SERVERS; list++) {
		size_t length;

		if (!strncmp(list, SCHEME, strlen(SCHEME)))
			list += strlen(SCHEME);
		length = strcspn(list, ",");
		if (length + sizeof(SCHEME) > BUS_URL_SIZE || !is_host_and_port(list, length))
			break;
		snprintf(servers[count++], BUS_URL_SIZE, SCHEME "%.*s", (int)length, list);
		list += length;
		if (!*list)
			return count;
	}
	return 0;
}

const char *bus_parse_servers(const char *servers)
{
	char split[BUS_MAX_SERVERS][BUS_URL_SIZE];

	if (split_servers(servers, split))
		return servers;
	log_line("--nats takes up to %d of [tls://]HOST[:PORT], not \"%s\"", BUS_MAX_SERVERS,
		 servers);
	exit(EXIT_USAGE);
}

const char *bus_parse_vrf(const char *name)
{
	if (*name && strlen(name) < IF_NAMESIZE)
		return name;
	log_line("--management-vrf takes the name of a device, not \"%s\"", name);
	exit(EXIT_USAGE);
}

static void on_wake(evutil_socket_t fd, short what, void *argument)
{
	struct bus *bus = argument;
	const struct bus_config *config = &bus->config;

	for (int i = 0; i < PARCELS_AT_ONCE; i++) {
		struct parcel *parcel;
		eventfd_t ignored;

		pthread_mutex_lock(&bus->lock);
		parcel = queue_take(&bus->inbox);
		if (!parcel)
			eventfd_read(fd, &ignored);
		pthread_mutex_unlock(&bus->lock);
		if (!parcel)
			return;

		if (parcel->kind == PARCEL_MESSAGE) {
			config->received(parcel->subject, parcel->data, parcel->size, config->user);
		} else {
			bus->connected = parcel->kind == PARCEL_CONNECTED;
			config->changed(bus->connected, parcel->subject, config->user);
		}
		free(parcel);
	}
}

/* Only the loop handles signals, so they are blocked in this thread and in those of libnats. */
static bool start_thread(struct bus *bus)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	error = pthread_create(&bus->thread, NULL, session_run, bus);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !error;
}

static void destroy(struct bus *bus)
{
	if (bus->wake)
		event_free(bus->wake);
	if (bus->wake_fd >= 0)
		close(bus->wake_fd);
	queue_clear(&bus->inbox);
	queue_clear(&bus->outbox);
	free(bus);
}

struct bus *bus_open(struct event_base *base, const struct bus_config *config)
{
	struct bus *bus = must_calloc(1, sizeof(*bus));

	bus->config = *config;
	pthread_mutex_init(&bus->lock, NULL);
	pthread_cond_init(&bus->changed, NULL);
	bus->server_count = split_servers(config->servers, bus->servers);
	bus->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (bus->wake_fd >= 0)
		bus->wake = event_new(base, bus->wake_fd, EV_READ | EV_PERSIST, on_wake, bus);
	if (bus->server_count && bus->wake && !event_add(bus->wake, NULL) && start_thread(bus))
		return bus;
	log_line("cannot start the thread for NATS");
	destroy(bus);
	return NULL;
}

void bus_close(struct bus *bus)
{
	struct timespec until;

	pthread_mutex_lock(&bus->lock);
	bus->closing = true;
	pthread_cond_signal(&bus->changed);
	pthread_mutex_unlock(&bus->lock);

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec++;
	/* A connect cannot be interrupted. The thread then keeps the bus until the process ends. */
	if (pthread_clockjoin_np(bus->thread, NULL, CLOCK_MONOTONIC, &until))
		event_free(bus->wake);
	else
		destroy(bus);
}

bool bus_publish(struct bus *bus, const char *prefix, const char *name,
		 const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	char subject[2 * (FABRIC_MAX_NAME + 1)];
	struct parcel *parcel;
	bool queued;

	if (!bus->connected || size > FABRIC_MAX_BYTES)
		return false;
	snprintf(subject, sizeof(subject), "%s%s", prefix, name);
	parcel = parcel_new(PARCEL_MESSAGE, subject, size);
	if (parcel)
		protobuf_c_message_pack(message, parcel->data);

	pthread_mutex_lock(&bus->lock);
	queued = queue_add(&bus->outbox, parcel);
	bus->overflows += !queued;
	pthread_cond_signal(&bus->changed);
	pthread_mutex_unlock(&bus->lock);
	return queued;
}

bool bus_is_connected(const struct bus *bus)
{
	return bus->connected;
}

uint64_t bus_overflows(const struct bus *bus)
{
	return bus->overflows;
}

uint64_t bus_time_of_day_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}
