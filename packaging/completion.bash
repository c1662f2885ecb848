# SPDX-License-Identifier: GPL-2.0
# bash completion for perfnet(1). Commands and options are read from --help.
# shellcheck shell=bash

# _perfnet_offer ARGUMENT...: adds what compgen makes of the word at the cursor.
_perfnet_offer()
{
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur")
}

# Prints "OPTION VALUE" for each option of $command. VALUE is absent unless one must follow.
_perfnet_options()
{
	local line name value
	local entry='^  (-[[:alpha:]])?(, )?(--[a-z_-]+)?( [A-Z]+\>)?' alias='\(also (--[a-z-]+)\)'

	"${words[0]/#\~/$HOME}" ${command:+"$command"} --help-all 2> /dev/null |
	while IFS= read -r line; do
		[[ $line == '  -'* && $line =~ $entry ]] || continue
		value=${BASH_REMATCH[4]}
		for name in "${BASH_REMATCH[1]}" "${BASH_REMATCH[3]}"; do
			[ -z "$name" ] || printf '%s\n' "$name$value"
		done
		[[ ! $line =~ $alias ]] || echo "${BASH_REMATCH[1]}$value"
	done
}

# Prints the name of the value that an option takes, and fails if it takes none.
_perfnet_value_of()
{
	local name value

	while read -r name value; do
		# In -ago FILE, the last letter has the value.
		if [[ $1 == "$name" || ($1 =~ ^-[[:alpha:]]+$ && -${1: -1} == "$name") ]]; then
			[ -n "$value" ] && echo "$value"
			return
		fi
	done <<< "$options"
	return 1
}

_perfnet_value()
{
	case $1 in
	FILE | PATH) _filedir ;;
	DIR) _filedir -d ;;
	TARGET) _known_hosts_real -a -- "$cur" ;;
	KEYS) _perfnet_offer -W 'comm pid tid cpu dso symbol' ;;
	MODE) _perfnet_offer -W 'fp unwind dwarf lbr' ;;
	CLOCK) _perfnet_offer -W 'monotonic monotonic_raw realtime boottime tai' ;;
	esac
}

_perfnet()
{
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split command='' options value i
	local presets='sched|lock|kmem|timechart'

	_init_completion -s -n : || return
	options=$(_perfnet_options)

	for ((i = 1; i < cword; i++)); do
		if _perfnet_value_of "${words[i]}" > /dev/null; then
			((i++))
		elif [[ ${words[i]} == record && $command =~ ^($presets|stat)$ ]]; then
			[ "$command" = stat ] || command=record
			options+=$'\n'$(_perfnet_options)
		elif [[ $command =~ ^(addmap|compare)$ && ${words[i]} != -* ]]; then
			continue
		elif [[ ${words[i]} == -- || ($command && ${words[i]} != -*) ]]; then
			# The rest is the target's command, of which nothing is known here.
			return
		elif [[ ${words[i]} != -* ]]; then
			command=${words[i]}
			options=$(_perfnet_options)
		fi
	done

	if value=$(_perfnet_value_of "$prev"); then
		_perfnet_value "$value"
	elif [[ $split == true ]]; then
		return
	elif [[ $cur == -* ]]; then
		_perfnet_offer -W "$(cut -d ' ' -f 1 <<< "$options"$'\n--help' | sort -u)"
	elif [[ ! $command ]]; then
		_perfnet_offer -W "$("${words[0]/#\~/$HOME}" --help | grep -oE '^  [a-z]+')"
	elif [[ $command =~ ^($presets)$ ]]; then
		_perfnet_offer -W record
	elif [[ $command =~ ^(keygen|repair|addmap|compare)$ ]]; then
		_filedir
	fi
}

complete -F _perfnet perfnet
