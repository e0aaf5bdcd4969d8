# SPDX-License-Identifier: GPL-2.0-or-later
# Building the Debian packages, in a root of their own so that the host's libraries play no part.
# Each source is built in /build there, and its packages are kept in a folder under /built.
# shellcheck shell=bash

# Sets suite, suite_tag, deb_cache and builder.
choose_suite() {
	suite=${1:-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)}
	case $suite in
	bookworm) suite_tag='~deb12' ;;
	trixie) suite_tag='~deb13' ;;
	*) fail "packages are built for bookworm or trixie, not \"$suite\"" ;;
	esac
	deb_cache=$cache/deb-$suite
	builder=$deb_cache/builder
}

make_builder() {
	make_root "$builder"
	in_root "$builder" apt-get -q -y install build-essential ccache lintian
	mkdir "$builder/built"
}

weft_changelog() {
	dpkg-parsechangelog --file "$checkout/debian/changelog" --show-field "$1"
}

clear_build_folder() {
	rm -rf "$builder/build"
	mkdir "$builder/build"
}

# add_changelog_entry NAME SUFFIX TEXT: the suffix goes on the end of the version.
add_changelog_entry() {
	local file=$builder/build/$1/debian/changelog version

	version=$(dpkg-parsechangelog --file "$file" --show-field Version)$2
	printf '%s (%s) %s; urgency=medium\n\n  * %s\n\n -- %s  %s\n\n' \
		"$1" "$version" "$suite" "$3" "$(weft_changelog Maintainer)" "$(date -R)" |
		cat - "$file" >"$file.new"
	mv "$file.new" "$file"
}

# build_source NAME PROFILES VARIABLE=VALUE...: makes the source and binary packages of /build/NAME.
build_source() {
	local name=$1 profiles=$2
	shift 2

	in_root "$builder" apt-get -q update
	in_root "$builder" apt-get -q -y build-dep --build-profiles "$profiles" "/build/$name"
	# debhelper gives each build a new HOME, where the compiler's cache would not last.
	in_root "$builder" env --chdir="/build/$name" PATH=/usr/lib/ccache:/usr/sbin:/usr/bin \
		CCACHE_DIR=/root/.cache/ccache \
		DEB_BUILD_OPTIONS="${profiles//,/ } terse parallel=$(nproc)" "$@" \
		dpkg-buildpackage --no-sign --build-profiles="$profiles"
}

# keep_packages NAME FOLDER: FOLDER exists only once it is whole.
keep_packages() {
	rm -rf "$builder/build/$1" "$builder$2"
	mv "$builder/build" "$builder$2"
}

unpack_for_packaging() {
	clear_build_folder
	unpack "$1" "$2" "$builder/build/$1"
	cp "$cache/sources/$1"_*.orig.tar.* "$builder/build"
}

package_libyang() {
	unpack_for_packaging libyang "$libyang_version"
	add_changelog_entry libyang "$suite_tag" "Rebuild for $suite."
	# Debian's rules skip making the documentation under nodoc, but still want to install it.
	sed -i '/^doc/d' "$builder/build/libyang/debian/libyang-dev.install"
	build_source libyang nocheck,nodoc
	in_root "$builder" sh -c 'apt-get -q -y install /build/libyang3_*.deb /build/libyang-dev_*.deb'
	keep_packages libyang /built/libyang
}

# Weft wants the headers, the generated ones too, and FRR's build tools in one tree.
keep_frr_tree() {
	local from

	# dpkg-buildpackage has taken the patches off again.
	dpkg-source --before-build "$builder/build/frr"
	mkdir "$builder/build/tree"
	for from in "$builder/build/frr" "$builder/build/frr/build"; do
		(cd "$from" && find . \( -path ./build -o -path ./debian -o -path ./.pc \) -prune -o \
			\( -name '*.h' -o -path './python/*' -o -path './yang/*.py' -o -path ./lib/clippy \) \
			-type f -print0 | xargs -0 cp --parents -t "$builder/build/tree")
	done
}

# package_frr FOLDER PATCH...
package_frr() {
	local folder=$1 quilt=$builder/build/frr/debian/patches patch
	shift

	unpack_for_packaging frr "$frr_version"
	mkdir -p "$quilt/weft"
	for patch in "$@"; do
		cp "$patch" "$quilt/weft"
		echo "weft/${patch##*/}" >>"$quilt/series"
	done
	# Two builds of one release of Weft have the same version, so the digest tells them apart.
	sed -i "/^Package: frr$/a Provides: frr-weft-abi-${folder##*-}" "$builder/build/frr/debian/control"
	add_changelog_entry frr "+weft$(weft_changelog Version)$suite_tag" "Add Weft's patches."
	# Symbols for backtraces only, which take far less time to compile.
	build_source frr nocheck DEB_CFLAGS_APPEND=-g1
	keep_frr_tree
	keep_packages frr "$folder"
}

package_weft() {
	local frr=("$builder$frr_built"/frr_*.deb)

	in_root "$builder" apt-get -q -y install --reinstall "$frr_built/${frr[0]##*/}"
	clear_build_folder
	mkdir "$builder/build/weft"
	tar -C "$checkout" -c --exclude-vcs --exclude=__pycache__ --anchored \
		--exclude-from=<(sed -n 's,/$,,; s,^/,./,p' "$checkout/.gitignore") . |
		tar -C "$builder/build/weft" -x --no-same-owner
	sed -i "1s/)/$suite_tag)/" "$builder/build/weft/debian/changelog"
	build_source weft nocheck FRR_SRC="$frr_built/tree"
	keep_packages weft /built/weft
}

# What a switch needs is at the top. Sources and debugging symbols have folders of their own.
fill_dist() {
	local folder file

	rm -rf "$checkout/dist"
	mkdir -p "$checkout"/dist/{debug,source}
	for folder in "$@"; do
		for file in "$builder$folder"/*; do
			case ${file##*/} in
			*-dbgsym_*.deb) cp "$file" "$checkout/dist/debug" ;;
			*.deb) cp "$file" "$checkout/dist" ;;
			*.dsc | *.tar.*) cp "$file" "$checkout/dist/source" ;;
			esac
		done
	done
}

build_packages_into_dist() {
	local patches=("$checkout/frr-patches/$frr_version"/*.patch) built=(/built/weft)

	frr_built=/built/frr-$({
		cat "$(source_package frr "$frr_version")" "${patches[@]}"
		weft_changelog Version
	} | digest)

	[ -d "$builder/built" ] || step "Making a Debian $suite root to build in" make_builder
	if [ "$suite" = bookworm ]; then
		[ -d "$builder/built/libyang" ] || step "Packaging libyang (about 1 minute)" package_libyang
		built+=(/built/libyang)
	fi
	[ -d "$builder$frr_built" ] ||
		step "Packaging FRR (about 15 minutes on 2 cores)" package_frr "$frr_built" "${patches[@]}"
	step "Packaging Weft" package_weft
	fill_dist "$frr_built" "${built[@]}"
}
