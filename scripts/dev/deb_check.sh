# SPDX-License-Identifier: GPL-2.0-or-later
# Trying the packages in dist/ as an operator would get them, in a fresh root.
# shellcheck shell=bash

# What dpkg and apt keep about themselves, and what FRR's own packages leave by design.
list_files() {
	(cd "$trial" && find . -regextype posix-extended \
		-regex './(var/(cache|log|tmp/frr|lib/(apt|dpkg))|dist)' -prune -o -print) | sort
}

install_frr_in_trial() {
	make_root "$trial"
	cp -r "$checkout/dist" "$trial/dist"
	# shellcheck disable=SC2016 # for the inner shell
	in_root "$trial" sh -c 'apt-get -q -y install systemd $(find /dist -maxdepth 1 \
		-name "libyang3_*" -o -name "frr_*" -o -name "frr-pythontools_*")'
}

install_weft_in_trial() {
	list_files >"$deb_cache/files-before"
	in_root "$trial" sh -c 'apt-get -q -y install /dist/weft*.deb'
}

# systemd needs a machine of its own. debian/trial/units has what is tried there.
boot_trial() {
	local machine=$deb_cache/machine console=$deb_cache/console

	rm -rf "$machine" "$machine.img"
	cp -a "$trial" "$machine"
	in_root "$machine" apt-get -q -y install kmod iputils-ping curl procps nats-server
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

	step "Making a fresh Debian $suite root with FRR" install_frr_in_trial
	step "Installing Weft there" install_weft_in_trial
	in_root "$trial" weft-demo
	if command -v linux.uml >/dev/null; then
		step "Booting it to try the systemd units" boot_trial
	else
		echo "The systemd units are not tried: Debian has no user-mode Linux for this processor"
	fi
	step "Purging the packages" purge_trial
	step "Running lintian" lint_packages
	rm -rf "$trial"
	echo "The packages install, forward, purge cleanly, and have no error from lintian."
}
