# SPDX-License-Identifier: GPL-2.0-or-later
# The linters and the test runners.
# shellcheck shell=bash

c_files() {
	find "$checkout" -name '*.[ch]' -not -path '*/.git/*' -print0
}

# "ported-from" has the digest of each patch that a port changes, leaves out or takes diffs from.
check_ports() {
	local list

	for list in frr-patches/*/ported-from; do
		(cd frr-patches/10.3 && sha256sum --check --quiet --strict) <"$list" ||
			fail "a patch has changed since it was ported to ${list%/*}; see frr-patches/README.md"
	done
}

run_linters() {
	cd "$checkout" || return
	echo "== Patch series"
	check_ports
	echo "== Layers"
	"$python" tools/dev/layers.py
	echo "== Links"
	"$python" tools/dev/links.py
	echo "== clang-format"
	c_files | xargs -0 clang-format --dry-run --Werror
	echo "== clang-tidy"
	make -s -k -C "$build" -j "$(nproc)" tidy
	echo "== shellcheck"
	shellcheck --external-sources --check-sourced dev .ci/run sonic/add-to-buildimage sonic/build-package
	shellcheck lib/bus/weft-credentials.in debian/demo/weft-demo debian/trial/units debian/*.prerm
	shellcheck bgpd-plugin/weft-check-config.in weftctl/weft-slurm.in weftctl/completion.bash
	shellcheck frr-patches/port debian/lab/weft-lab debian/trial/lab
	echo "== eslint"
	# Only Debian's own build of Node.js looks there by itself.
	NODE_PATH=/usr/share/nodejs eslint --format unix controller/page
	echo "== flake8"
	"$python" -m flake8
	echo "== mypy"
	"$python" -m mypy --cache-dir "$build/mypy"
	echo "== yanglint"
	LD_LIBRARY_PATH=$libyang/lib "$libyang/bin/yanglint" --path "$frr_src/yang" yang/*.yang
}

run_unit_tests() {
	echo "== Unit tests"
	make -s -C "$build" -j "$(nproc)" check VERBOSE=1
}

# pytest_in FOLDER ARG...
pytest_in() {
	local logs

	cd "$1" || return
	shift
	logs=$(mktemp -d -t weft-topotests.XXXXXX)
	# The daemons write there as the user frr.
	chmod 755 "$logs"
	# Under a shell, as process 1 must reap the daemons that detach.
	TOPOTESTS_KEEP_HOST_SYSCTLS=1 PYTHONPATH=$PYTHONPATH:$frr_src/tests/topotests \
		isolated bash -c '"$@"; exit' bash "$python" -m pytest --rundir="$logs" "$@" ||
		fail "the topotests failed; their logs are in $logs"
	rm -rf "$logs"
}

run_patch_tests() {
	echo "== The patches' topotests"
	# These spend nearly all of their time waiting for FRR's timers.
	pytest_in "$frr_src/tests/topotests" -p no:cacheprovider --numprocesses 5 --dist loadfile \
		"${patch_tests[@]}"
}

run_pytest() {
	echo "== Topotests"
	# A module waits for about half of its time, so two cores have room for four.
	[ $# -gt 0 ] || set -- --numprocesses 4 --dist loadfile
	pytest_in "$checkout" -p topotests.harness.plugin "$@"
}
