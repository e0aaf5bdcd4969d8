# SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([weft], [0.2.0])
AC_CONFIG_SRCDIR([lib/core/capacity.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
AM_PATH_PYTHON([3.9])

# WEFT_REQUIRE_PROG(VARIABLE, PROGRAM)
AC_DEFUN([WEFT_REQUIRE_PROG], [
  AC_ARG_VAR([$1], [the $2 program])
  AC_CHECK_PROGS([$1], [$2])
  AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is needed])])])

WEFT_REQUIRE_PROG([PROTOC_C], [protoc-c])
WEFT_REQUIRE_PROG([BPF_CC], [clang])
AC_CHECK_PROGS([CLANG_TIDY], [clang-tidy], [clang-tidy])
AC_CHECK_PROGS([HELP2MAN], [help2man])
AM_CONDITIONAL([HAVE_HELP2MAN], [test -n "$HELP2MAN"])

PKG_CHECK_MODULES([LIBYANG], [libyang >= 2.1.128])
PKG_CHECK_MODULES([JSON_C], [json-c])
PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c >= 1.3])
PKG_CHECK_MODULES([LIBEVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([LIBEVENT_EXTRA], [libevent_extra >= 2.1])
PKG_CHECK_MODULES([LIBNL], [libnl-route-3.0])
PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.1])
PKG_CHECK_MODULES([LIBCAP], [libcap >= 2.30])
PKG_CHECK_MODULES([NFTABLES], [libnftables >= 1.0])
PKG_CHECK_MODULES([HIREDIS], [hiredis >= 0.14])
PKG_CHECK_MODULES([NATS], [libnats >= 3.4])
PKG_CHECK_MODULES([LIBCRYPTO], [libcrypto >= 3.0])
AC_ARG_WITH([controller],
  [AS_HELP_STRING([--without-controller], [build only what a switch needs])])
AM_CONDITIONAL([WITH_CONTROLLER], [test "$with_controller" != no])
AS_IF([test "$with_controller" != no], [
  PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.37])
  PKG_CHECK_MODULES([CGRAPH], [libcgraph])])
AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN(["make check" needs cmocka])])

# "make install" leaves out the headers of bgpd and zebra, so the modules build against the tree.
AC_ARG_WITH([frr-src],
  [AS_HELP_STRING([--with-frr-src=DIR], [FRR's source tree, with frr-patches/ applied, built])])
AS_IF([test -z "$with_frr_src"], [AC_MSG_ERROR([--with-frr-src=DIR is needed])])
AS_IF([test ! -f "$with_frr_src/config.h" || test ! -x "$with_frr_src/lib/clippy"],
  [AC_MSG_ERROR([$with_frr_src is not a built FRR tree])])
AS_IF([! grep -q bgp_route_selected "$with_frr_src/bgpd/bgp_route.h"],
  [AC_MSG_ERROR([$with_frr_src lacks the patches in frr-patches/])])
AC_SUBST([FRR_SRC], [$(cd "$with_frr_src" && pwd)])

frr_setting() {
  sed -n "s/^@%:@define $[]1[[[:space:]]]*\"\(.*\)\"/\1/p" "$FRR_SRC/config.h" "$FRR_SRC/lib/config_paths.h"
}
AC_ARG_WITH([moduledir],
  [AS_HELP_STRING([--with-moduledir=DIR], [where the modules go (default: FRR's folder)])])
AC_ARG_WITH([yangmodelsdir],
  [AS_HELP_STRING([--with-yangmodelsdir=DIR], [where the YANG model goes (default: FRR's folder)])])
AC_SUBST([frrmoduledir], [${with_moduledir:-$(frr_setting MODULE_PATH)}])
AC_SUBST([frryangdir], [${with_yangmodelsdir:-$(frr_setting YANG_MODELS_PATH)}])
AC_SUBST([FRR_RUN_DIR], [$(frr_setting FRR_RUNSTATE_PATH)])
AC_SUBST([FRR_USER], [$(frr_setting FRR_USER)])
AC_SUBST([FRR_SBIN], [$(echo 'sbin:; @echo $(sbindir)' | make -s -C "$FRR_SRC" -f Makefile -f - -o Makefile sbin)])
# 1003 for FRR 10.3.
AC_SUBST([FRR_RELEASE], [$(frr_setting PACKAGE_VERSION | awk -F. '{ print $[]1 * 100 + int($[]2) }')])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_CONFIG_FILES([lib/bus/weft-credentials], [chmod +x lib/bus/weft-credentials])
AC_CONFIG_FILES([bgpd-plugin/weft-check-config], [chmod +x bgpd-plugin/weft-check-config])
AC_CONFIG_FILES([weftctl/weft-slurm], [chmod +x weftctl/weft-slurm])
AC_OUTPUT
