// SPDX-License-Identifier: GPL-2.0-or-later
/* The bus's own thread, which is the only one to call libnats, and what it shares with the loop. */
#ifndef WEFT_BUS_SESSION_H
#define WEFT_BUS_SESSION_H

#include <pthread.h>

#include "bus/bus.h"
#include "bus/queue.h"

#define BUS_URL_SIZE 280

struct bus {
	struct bus_config config;
	char servers[BUS_MAX_SERVERS][BUS_URL_SIZE];
	size_t server_count;
	int wake_fd; /* readable while the inbox has something */
	_Atomic uint64_t overflows;

	/* The loop's own */
	struct event *wake;
	pthread_t thread;
	bool connected;

	/* The thread's own */
	char last_status[512];

	pthread_mutex_t lock; /* guards the fields below */
	pthread_cond_t changed;
	struct queue inbox, outbox;
	unsigned int callers; /* connections and subscriptions that may still call back */
	bool lost, closing;
};

void *session_run(void *bus);

#endif
