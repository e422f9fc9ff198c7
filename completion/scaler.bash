# shellcheck shell=bash
# Completes Scaler's commands. Flags and the kinds of their values come from --help.

# One line for each flag: "-o --output DIR", with a dash for what it lacks.
_scaler_flags() {
	LC_ALL=C "$1" --help 2>/dev/null |
		sed -nE 's/^  ((-.), |    )(--[a-z0-9-]+)(\[?=([^ ]+))?.*/-\2 \3 \4/p' |
		sed 's/^--/-/'
}

# _scaler_value COMMAND KIND
_scaler_value() {
	local choices
	case $2 in
	*WHEN*) choices='auto always never' ;;
	*SCOPE*) choices='auto threads cgroup machine' ;;
	*FORMAT*) choices=$("$1" --export help 2>/dev/null | tr -d ,) ;;
	*EVENT*) choices=$("$1" --list-events 2>/dev/null | sed -nE 's/^  (\S+).*/\1/p') ;;
	*PID*) choices=$(cd /proc && echo [0-9]*) ;;
	*DIR*) _filedir -d ;;
	*FILE* | *PATH* | *DATA*) _filedir ;;
	esac
	[[ ! ${choices-} ]] ||
		mapfile -t COMPREPLY < <(compgen -P "${cur%"${cur##*,}"}" -W "$choices" -- "${cur##*,}")
}

_scaler() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split short long kind i
	local -A kinds=()
	_init_completion -s || return

	while read -r short long kind; do
		kinds[$long]=$kind
		[[ $short == - ]] || kinds[$short]=$kind
	done < <(_scaler_flags "$1")

	# The recorder's and scaler-top's flags end at the command, which completes as it would alone.
	if [[ ${1##*/} != scaler-report ]]; then
		for ((i = 1; i <= COMP_CWORD; i++)); do
			local word=${COMP_WORDS[i]} before=${COMP_WORDS[i - 1]}
			[[ $before != -- && ($word == [-=:]* || $before == [=:] || ${kinds[$before]-} == =*) ]] ||
				{ _command_offset "$i"; return; }
		done
	fi

	if [[ $split == true || ${kinds[$prev]-} == =* ]]; then
		_scaler_value "$1" "${kinds[$prev]-}"
	elif [[ $cur == -* ]]; then
		for long in "${!kinds[@]}"; do
			[[ $long != --* || $long != "$cur"* ]] || COMPREPLY+=("$long${kinds[$long]:0:1}")
		done
		COMPREPLY=("${COMPREPLY[@]%[}")
		[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
	else
		_filedir
	fi
} && complete -F _scaler scaler-record scaler-report scaler-top
