# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

_weftctl() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} word command='' words

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -n $command || ! $word =~ ^(check|events|job|topology|trace)$ ]] || command=$word
	done
	case $command,$previous,$current in
	*,--credentials,* | *,--hosts,* | *,--topology,*) return ;;
	*,--since,*) words='10m 1h 1d' ;;
	check,*,-*) words=--topology ;;
	events,*) words='--since --switch --moves' ;;
	topology,*) words='--slurm --dot' ;;
	job,*,-*) words='--name --user --priority' ;;
	job,job,*) words='list show add remove' ;;
	trace,*) words='udp tcp dscp qp from' ;;
	,*) words='check events job topology trace' ;;
	esac
	[[ $current != -* ]] || words+=' --credentials --nats --hosts --json --help --version'
	mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$current")
}

complete -o default -F _weftctl weftctl
