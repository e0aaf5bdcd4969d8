# SPDX-License-Identifier: GPL-2.0-or-later
# Trying the packages in dist/ as an operator would get them, in a fresh root.
# shellcheck shell=bash

# It is built by its own ./dev, from this repository's history.
package_release() {
	local tree=$deb_cache/release

	rm -rf "$tree"
	mkdir "$tree"
	git -C "$checkout" archive "$released" | tar -x -C "$tree"
	# apt would not go back to the release's FRR.
	[ ! -d "$builder/built" ] || in_root "$builder" dpkg --purge frr
	WEFT_CACHE=$cache "$tree/dev" deb "$suite"
	mv "$tree/dist" "$released_dist"
	rm -rf "$tree"
}

# Sets released_dist. This run must not hold the suite's lock meanwhile.
set_up_release() {
	released_dist=$deb_cache/dist-$released
	mkdir -p "$deb_cache"
	[ -d "$released_dist" ] || step "Packaging the last release" package_release
}

# What dpkg and apt keep about themselves, and what FRR's own packages leave by design.
list_files() {
	(cd "$trial" && find . -regextype posix-extended \
		-regex './(var/(cache|log|tmp/frr|lib/(apt|dpkg))|dist)' -prune -o -print) | sort
}

# Prints the packages in dist/ that a switch needs beneath Weft's, as a root sees them.
frr_debs() {
	find "$1" -maxdepth 1 \( -name 'libyang3_*' -o -name 'frr_*' -o -name 'frr-pythontools_*' \) \
		-printf '/dist/%f '
}

install_frr_in_trial() {
	make_root "$trial"
	cp -a "$trial" "$machine"
	cp -r "$checkout/dist" "$trial/dist"
	in_root "$trial" sh -c "apt-get -q -y install systemd $(frr_debs "$checkout/dist")"
}

install_weft_in_trial() {
	list_files >"$deb_cache/files-before"
	in_root "$trial" sh -c 'apt-get -q -y install /dist/weft*.deb'
}

# The machine has the last release installed, and the new packages in /dist. It has no network.
install_release_in_machine() {
	cp -r "$released_dist" "$machine/dist"
	in_root "$machine" sh -c "apt-get -q -y install $(frr_debs "$released_dist") /dist/weft*.deb \
		systemd kmod iputils-ping curl procps nats-server"
	rm -r "$machine/dist"
	cp -r "$checkout/dist" "$machine/dist"
	in_root "$machine" sh -c "apt-get -q -y --download-only install \
		$(frr_debs "$checkout/dist") /dist/weft*.deb"
	rm "$machine/usr/sbin/policy-rc.d"
}

# systemd needs a machine of its own. debian/trial/units has what is tried there.
boot_trial() {
	local console=$deb_cache/console

	mkdir -p "$machine/usr/lib/modules"
	cp -a /usr/lib/uml/modules/. "$machine/usr/lib/modules"
	install "$checkout/debian/trial/units" "$machine/usr/local/sbin/try-units"
	cp "$checkout/debian/trial/try-units.service" "$machine/etc/systemd/system"
	printf '%s\n' ipv6 veth nf_tables sch_ingress cls_bpf >"$machine/etc/modules-load.d/trial.conf"
	mkfs.ext4 -q -d "$machine" "$machine.img" 2G
	rm -rf "$machine"

	# A session of its own, as it signals its whole process group when it halts.
	setsid --wait timeout 1800 linux.uml mem=1G "ubd0=$machine.img" root=/dev/ubda rw \
		con=null con0=null,fd:1 "uml_dir=$deb_cache" init=/lib/systemd/systemd \
		systemd.unit=try-units.service systemd.show_status=no | tee "$console"
	rm -f "$machine.img"
	grep -q '^The units work' "$console"
}

purge_trial() {
	in_root "$trial" apt-get -q -y purge --autoremove 'weft*'
	list_files | diff "$deb_cache/files-before" -
	in_root "$trial" apt-get -q -y purge frr frr-pythontools libyang3
	if list_files | grep -i 'weft\|/frr\|libyang'; then
		fail "those files were left behind"
	fi
}

lint_packages() {
	rm -rf "$builder/dist"
	cp -r "$checkout/dist" "$builder/dist"
	in_root "$builder" sh -c 'lintian --allow-root --fail-on error /dist/*.deb /dist/source/weft_*.dsc'
}

check_packages() {
	trial=$deb_cache/trial
	machine=$deb_cache/machine

	rm -rf "$machine" "$machine.img"
	step "Making a fresh Debian $suite root with FRR" install_frr_in_trial
	step "Installing Weft there" install_weft_in_trial
	in_root "$trial" weft-demo
	in_root "$trial" sh -c "$(cat "$checkout/debian/trial/lab")"
	if command -v linux.uml >/dev/null; then
		step "Installing the last release in another" install_release_in_machine
		step "Booting that, to try an upgrade and the systemd units" boot_trial
	else
		echo "The systemd units are not tried: Debian has no user-mode Linux for this processor"
	fi
	step "Purging the packages" purge_trial
	step "Running lintian" lint_packages
	rm -rf "$trial" "$machine"
	echo "The packages install, forward, upgrade, purge cleanly, and have no error from lintian."
}
