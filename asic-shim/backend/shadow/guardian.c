// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "asic-shim/backend/backend.h"
#include "asic-shim/backend/problems.h"
#include "asic-shim/backend/shadow/guardian.h"
#include "asic-shim/linux/run_dir.h"
#include "daemon/system.h"

#define LOCK_TRIES 250
#define LOCK_PAUSE_US 20000
/* How often the guardian looks at the lease, while the shim runs and once it has gone. */
#define WATCH_MS 100
#define LOOK_MS 20
#define LINGER_LOOK_MS 500
#define OVERDUE_LOOKS 3
#define PROMPT_LOOK_MS (WATCH_MS * 3 / 2)
/* For a shim that has found tables to hold, until it first renews the lease. */
#define FIRST_TERM_NS (3 * NS_PER_S)

/* Shared with the guardian, zebra and the next shim, of whatever version. So it never changes. */
struct lease_file {
	volatile uint64_t until_ns;
	/* Once the shim has gone, the lease ends by then, whatever zebra does. */
	volatile uint64_t latest_ns;
	/* The next shim raises it, to relieve this one's guardian. */
	volatile uint64_t generation;
	uint64_t notes[];
};

static const char *file_name;
static struct lease_file *lease;
static uint64_t term_ns;
/* The guardian sees the pipe close when the shim goes. */
static int lock_fd = -1, lease_fd = -1, pipe_fd = -1;
static pid_t child;
static void (*wait_for_lock)(void);
static struct sockaddr_un lock_address = { .sun_family = AF_UNIX };

/* An abstract socket belongs to the network namespace, and goes with its last holder. */
static int lock(const char *name)
{
	snprintf(lock_address.sun_path + 1, sizeof(lock_address.sun_path) - 1, "weft-shim/%s",
		 name);
	lock_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	for (int tries = 0; tries < LOCK_TRIES; tries++) {
		if (!bind(lock_fd, (struct sockaddr *)&lock_address, sizeof(lock_address)))
			return 0;
		usleep(LOCK_PAUSE_US);
	}
	log_line("another weft-shim has the %s back end in this network namespace", name);
	return -EBUSY;
}

/*
 * Returns when the shim has gone. One that has only stalled with the whole machine, or behind the
 * kernel's lock, is soon back. So only looks that were not held up themselves count against it.
 */
static void watch_shim(void (*withdraw)(bool for_good))
{
	struct pollfd shim = { .fd = STDIN_FILENO };
	unsigned int looks_left = 0;
	uint64_t looked_ms = 0;

	do {
		if (wait_for_lock && looks_left && lease->until_ns <= monotonic_ns())
			wait_for_lock();
		if (lease->until_ns > monotonic_ns()) {
			looks_left = OVERDUE_LOOKS;
		} else if (looks_left && monotonic_ms() - looked_ms <= PROMPT_LOOK_MS &&
			   !--looks_left) {
			log_line("the shim hangs; zebra's routes take over");
			withdraw(false);
		}
		looked_ms = monotonic_ms();
	} while (poll(&shim, 1, WATCH_MS) <= 0);
}

static void guard(int shim, uint64_t generation, void (*withdraw)(bool for_good))
{
	prctl(PR_SET_NAME, "weft-guardian");
	signal(SIGTERM, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	dup2(shim, STDIN_FILENO);
	dup2(lock_fd, STDOUT_FILENO);
	backend_drop_privileges();
	closefrom(STDERR_FILENO + 1);

	watch_shim(withdraw);
	while (lease->generation == generation && monotonic_ns() < lease->until_ns &&
	       monotonic_ns() < lease->latest_ns)
		poll(NULL, 0, LOOK_MS);
	if (lease->generation != generation)
		_exit(0);
	run_dir_remove_file(file_name);
	withdraw(true);
	_exit(0);
}

void guardian_linger(uint64_t limit_ms, bool (*is_over)(void))
{
	uint64_t until_ms = monotonic_ms() + limit_ms;
	pid_t heir = fork();
	int held = STDOUT_FILENO; /* where guard() has put the lock */

	/* A shim that stops waits for its own child. */
	if (heir > 0)
		_exit(0);
	if (heir < 0)
		return;
	do {
		close(held);
		poll(NULL, 0, LINGER_LOOK_MS);
		held = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (bind(held, (struct sockaddr *)&lock_address, sizeof(lock_address)) &&
		    errno == EADDRINUSE)
			_exit(0);
	} while (monotonic_ms() < until_ms && !is_over());
}

static int start_child(void (*withdraw)(bool for_good))
{
	uint64_t generation = lease->generation;
	int ends[2], error;

	if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0) {
		error = -errno;
		log_line("cannot start a process: %s", strerror(-error));
		return error;
	}
	if (!child)
		guard(ends[0], generation, withdraw);
	close(ends[0]);
	pipe_fd = ends[1];
	return 0;
}

static struct lease_file *map(int fd, size_t size)
{
	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return mapped == MAP_FAILED ? NULL : mapped;
}

/* The last guardian then exits and leaves the tables, unless it has begun to withdraw them. */
static void relieve_last_guardian(void)
{
	int fd = run_dir_open_file(file_name, O_RDWR);
	struct lease_file *last;
	struct stat file;

	if (fd < 0)
		return;
	if (!fstat(fd, &file) && file.st_size >= (off_t)sizeof(*last) &&
	    (last = map(fd, sizeof(*last)))) {
		last->generation++;
		munmap(last, sizeof(*last));
	}
	close(fd);
}

void *guardian_start(const char *name, const char *file, void (*withdraw)(bool for_good),
		     void (*wait)(void), size_t size)
{
	uint64_t now_ns;

	file_name = file;
	wait_for_lock = wait;
	relieve_last_guardian();
	if (lock(name))
		return NULL;
	/* The space is taken now, as a mapped page that later found none would end the process. */
	lease_fd = run_dir_open_file(file_name, O_RDWR | O_CREAT);
	if (lease_fd < 0 || (errno = posix_fallocate(lease_fd, 0, sizeof(*lease) + size)) ||
	    !(lease = map(lease_fd, sizeof(*lease) + size))) {
		log_line("cannot make %s: %s", file_name, strerror(errno));
		return NULL;
	}
	now_ns = monotonic_ns();
	if (now_ns < lease->until_ns && now_ns < lease->latest_ns) {
		lease->until_ns = now_ns + FIRST_TERM_NS;
	} else {
		memset(lease->notes, 0, size);
		lease->until_ns = 0;
	}
	lease->latest_ns = UINT64_MAX;
	return start_child(withdraw) ? NULL : lease->notes;
}

void guardian_renew(uint64_t until_ns)
{
	struct pollfd guardian = { .fd = pipe_fd };
	uint64_t now_ns = monotonic_ns();
	static struct problem gone;

	lease->until_ns = until_ns;
	term_ns = until_ns > now_ns ? until_ns - now_ns : 0;
	if (poll(&guardian, 1, 0) > 0)
		problem_raise(&gone, "weft-guardian is gone: restart the shim");
}

void guardian_note_progress(void)
{
	if (term_ns)
		lease->until_ns = monotonic_ns() + term_ns;
}

int guardian_lease_fd(void)
{
	return lease_fd;
}

void guardian_leave(uint64_t until_ns)
{
	lease->until_ns = lease->latest_ns = until_ns;
}

bool guardian_stop(void)
{
	int status = -1;

	guardian_leave(0);
	close(pipe_fd);
	waitpid(child, &status, 0);
	if (status)
		run_dir_remove_file(file_name);
	close(lock_fd);
	return !status;
}
