# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for pmcpin, on top of bash-completion. Subcommands, options, models and
# events are asked of the command, so that this file has no list of them.

# _pmcpin_offer PREFIX WORDS: offer the WORDS that complete $cur after PREFIX.
_pmcpin_offer() {
	mapfile -t COMPREPLY < <(compgen -P "$1" -W "$2" -- "${cur#"$1"}")
}

_pmcpin_subcommands() {
	_pmcpin_offer '' "$("$pmcpin" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')"
}

# _pmcpin_events [--metrics]: the last of a list, for the line's model or else for this CPU.
_pmcpin_events() {
	local i model=()

	for ((i = 2; i < ${#words[@]}; i++)); do
		case ${words[i]} in
		-m | --model) model=(--model "${words[i + 1]-}") ;;
		--model=*) model=("${words[i]}") ;;
		esac
	done
	_pmcpin_offer "${cur%"${cur##*,}"}" \
		"$("$pmcpin" list "$@" "${model[@]}" 2>/dev/null | sed '1d; s/ .*//')"
	__ltrim_colon_completions "$cur"
}

# _pmcpin_argument_of OPTION: print what the help calls its argument, if it takes one.
_pmcpin_argument_of() {
	local line

	while read -r line; do
		[[ $line =~ ^(-.)?(, )?(--[a-z-]+)=([^ ]+) ]] || continue
		[[ $1 != "${BASH_REMATCH[1]}" && $1 != "${BASH_REMATCH[3]}" ]] ||
			echo "${BASH_REMATCH[4]}"
	done <<<"$help"
}

_pmcpin_argument() {
	case $1 in
	EVENT | EVENTS) _pmcpin_events ;;
	METRICS) _pmcpin_events --metrics ;;
	CPU) _pmcpin_offer '' "$("$pmcpin" list --models)" ;;
	FILE) _filedir ;;
	DIR | FOLDER) _filedir -d ;;
	BACKEND) _pmcpin_offer '' 'module perf' ;;
	METHOD) _pmcpin_offer '' 'perf ptrace none' ;;
	CHART) _pmcpin_offer '' 'timeline percentiles histograms' ;;
	esac
}

# Print the place of the measured command among the words, if the cursor has reached it.
_pmcpin_command_start() {
	local i

	for ((i = 2; i <= cword; i++)); do
		case ${words[i]} in
		--) ((i < cword)) && echo $((i + 1)) && return ;;
		-*) [ -z "$(_pmcpin_argument_of "${words[i]}")" ] || ((++i)) ;;
		*) echo "$i" && return ;;
		esac
	done
}

_pmcpin() {
	local cur prev words cword split pmcpin=$1 help argument start

	_init_completion -s -n :@ || return
	__expand_tilde_by_ref pmcpin
	if ((cword == 1)) && [[ $cur = -* ]]; then
		_pmcpin_offer '' '--help --version'
		return
	elif ((cword == 1)) || [[ $cword = 2 && ${words[1]} = help ]]; then
		_pmcpin_subcommands
		return
	fi
	help=$("$pmcpin" help "${words[1]}" 2>/dev/null) || return

	[[ $help != *'[--] COMMAND'* ]] || start=$(_pmcpin_command_start)
	if [ -n "${start-}" ]; then
		# _command_offset counts in COMP_WORDS, which is also split at = and :.
		local COMP_WORDS=("${words[@]}") COMP_CWORD=$cword
		_command_offset "$start"
		return
	fi

	argument=$(_pmcpin_argument_of "$prev")
	if [[ -n $argument || $split = true ]]; then
		_pmcpin_argument "$argument"
	elif [[ $cur = -* ]]; then
		_pmcpin_offer '' "$(sed -nE 's/^  (-., |    )(--[a-z-]+=?).*/\2/p' <<<"$help")"
		[[ ${COMPREPLY-} != *= ]] || compopt -o nospace
	else
		# The first line of the usage names the operands.
		case ${help%%$'\n'*} in
		*PATTERN* | *EVENTS*) _pmcpin_events ;;
		*FILE* | *.json*) _filedir ;;
		*DIR*) _filedir -d ;;
		esac
	fi
}

complete -F _pmcpin pmcpin
