// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "asic-shim/backend.h"
#include "asic-shim/privileges.h"
#include "asic-shim/shadow/guardian.h"
#include "asic-shim/shadow/trouble.h"
#include "asic-shim/system.h"

#define LOCK_TRIES 250
#define LOCK_PAUSE_US 20000

static int lock_fd = -1, lease_fd = -1;
static pid_t child;

/* An abstract socket belongs to the network namespace, and goes with its last holder. */
static int lock(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "weft-shim/%s", name);
	lock_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	for (int tries = 0; tries < LOCK_TRIES; tries++) {
		if (!bind(lock_fd, (struct sockaddr *)&address, sizeof(address)))
			return 0;
		usleep(LOCK_PAUSE_US);
	}
	log_line("another weft-shim has the %s back end in this network namespace", name);
	return -EBUSY;
}

static void guard(int leases, void (*withdraw)(bool for_good))
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int timeout_ms = -1;

	prctl(PR_SET_NAME, "weft-guardian");
	signal(SIGTERM, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	dup2(leases, STDIN_FILENO);
	dup2(lock_fd, STDOUT_FILENO);
	privileges_drop(backend->privileges);
	closefrom(STDERR_FILENO + 1);

	for (;;) {
		uint64_t until_ns, now_ns;

		if (!poll(&input, 1, timeout_ms)) {
			log_line("the shim hangs; zebra's routes take over");
			withdraw(false);
		}
		if (read(STDIN_FILENO, &until_ns, sizeof(until_ns)) != sizeof(until_ns))
			break;
		now_ns = monotonic_ns();
		timeout_ms = until_ns > now_ns ? (until_ns - now_ns) / NS_PER_MS : 0;
	}
	withdraw(true);
	_exit(0);
}

int guardian_start(const char *name, void (*withdraw)(bool for_good))
{
	int ends[2], error = lock(name);

	if (error)
		return error;
	if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0) {
		error = -errno;
		log_line("cannot start a process: %s", strerror(-error));
		return error;
	}
	if (!child)
		guard(ends[0], withdraw);
	close(ends[0]);
	lease_fd = ends[1];
	fcntl(lease_fd, F_SETFL, O_NONBLOCK);
	return 0;
}

void guardian_renew(uint64_t until_ns)
{
	static struct trouble gone;

	if (write(lease_fd, &until_ns, sizeof(until_ns)) < 0 && errno == EPIPE)
		trouble_raise(&gone, "weft-guardian is gone: restart the shim");
}

bool guardian_stop(void)
{
	int status = -1;

	close(lease_fd);
	waitpid(child, &status, 0);
	close(lock_fd);
	return !status;
}
