# SPDX-License-Identifier: GPL-2.0-or-later
# Building Weft itself, and installing it beside the FRR that it was built for.
# shellcheck shell=bash

# The last release, which must upgrade to this one.
released=2f6df79

compile_weft() {
	mkdir -p "$build"
	# Autotools cannot bear a space in the source path, so they get to see a link.
	ln -sfn "$checkout" "$build.src"
	if [ ! -e "$checkout/configure" ] || [ ! -e "$checkout/Makefile.in" ]; then
		(cd "$build.src" && autoreconf -i)
	fi
	cd "$build" || return
	[ -e Makefile ] ||
		"$build.src/configure" --prefix="$prefix" --with-frr-src="$frr_src" --enable-werror \
			"${libyang_flags[@]}" PYTHON="$python"
	make -j "$(nproc)"
	make install
}

# Sets build.
build_weft() {
	build=$cache/weft-$(echo "$checkout $prefix" | digest)
	step "Building Weft" compile_weft
}

# It is built by its own ./dev, from this repository's history. The cache must not be open.
set_up_released_build() {
	local tree=$cache/release-$released

	if [ ! -d "$tree" ]; then
		git -C "$checkout" archive --prefix="${tree##*/}/" "$released" | tar -x -C "$cache"
	fi
	WEFT_RELEASED_PREFIX=$(WEFT_CACHE=$cache "$tree/dev" prefix | tail -n 1)
	export WEFT_RELEASED_PREFIX
}
