# SPDX-License-Identifier: GPL-2.0-or-later
# FRR's own topotests, and unpatched FRR as a neighbour in ours.
# shellcheck shell=bash

# Some EVPN tests need PIM beneath them. Both sides get it from this build.
compile_helpers() {
	local frr_options=("${frr_options[@]}" --enable-pimd CFLAGS=-O0)

	compile_frr "$1"
}

set_up_helpers() {
	local helpers
	helpers=$cache/helpers-$frr_version-$(echo "${frr_options[*]}" | digest)

	open_cache
	[ -e "$helpers/built" ] ||
		step "Building FRR's pimd (about 4 minutes on 2 cores)" compile_helpers "$helpers"
	close_cache
	export WEFT_HELPER_PREFIX=$helpers/prefix
}

compare_frr() {
	local builds

	export WEFT_PATCH_TESTS=${patch_tests[*]}
	builds=$("$python" -m compare_frr --list-builds "$@")
	[[ $builds != usage:* ]] || { echo "$builds" && return; }
	[[ $builds != *helpers* ]] || set_up_helpers
	[[ $builds != *stock* ]] || set_up_baselines
	open_cache
	step "Building the module that forces a mode" make -C "$build" tools/compare_frr/force_mode.la
	close_cache
	WEFT_RESULTS=$cache/compare-frr isolated "$python" -m compare_frr "$@"
}

unpack_plain_frr() {
	rm -rf "$1"
	mkdir -p "$1"
	cd "$1" || return
	apt-get -q update
	apt-get -q -o APT::Sandbox::User=root download frr
	dpkg-deb --extract frr_*.deb .
	touch built
}

# A neighbour for the mixed fabric: Debian's own FRR, which would take over the host if installed.
set_up_plain_frr() {
	local folder=$cache/plain-frr libraries

	open_cache
	[ -e "$folder/built" ] || step "Fetching unpatched FRR" unpack_plain_frr "$folder"
	mapfile -t libraries < <(dpkg-deb --field "$folder"/frr_*.deb Depends | grep -oE '\blib[^ ,]+')
	install_packages "${libraries[@]}"
	close_cache
	export WEFT_PLAIN_PREFIX=${WEFT_PLAIN_PREFIX:-$folder/usr}
}
