# Bash completion for driftline. Commands, options and targets come from the program itself.
# shellcheck shell=bash

_driftline_answers() {
	echo create_table={ignore,create} drop_table={drop,keep,watch} \
		add_column={ignore,add,add_without_default} drop_column={drop,keep} \
		change_type={ignore,remap} rename_column={ignore,rename} truncate={ignore,truncate} \
		rename_table={as_drop,rename} keyless_update={ignore,recopy} \
		in_the_way={set_aside,merge,replace} preserved_data={keep,discard} \
		mask_lost=accept partial_table=accept
}

# Offers those of the lines on standard input that go on from $1, less their first $2 characters.
_driftline_offer() {
	local line
	while IFS= read -r line; do
		[[ $line == "$1"* ]] && COMPREPLY+=("${line:${2:-0}}")
	done
	return 0
}

_driftline_files() {
	compopt -o filenames 2>/dev/null
	_driftline_offer "" < <(compgen -f -- "$1")
}

_driftline() {
	local program=$1 typed=$2 command='' config='' option='' commands word i
	local -a words=()
	COMPREPLY=()

	# Bash splits words at "=" too. This puts them together, and then splits --option=value.
	for ((i = 1; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if ((i > 1)) && [[ $word == = || ${COMP_WORDS[i - 1]} == = ]]; then
			words[-1]+=$word
		else
			words+=("$word")
		fi
		word=${words[-1]}
		if [[ $word == --*=* ]]; then
			words[-1]=${word%%=*}
			words+=("${word#*=}")
		fi
	done
	word=${words[-1]}
	commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	for ((i = 0; i < ${#words[@]} - 1; i++)); do
		if [[ $option == -c || $option == --config ]]; then
			config=${words[i]/#\~/$HOME}
		elif [[ -z $command && $'\n'$commands$'\n' == *$'\n'"${words[i]}"$'\n'* ]]; then
			command=${words[i]}
		fi
		option=${words[i]}
	done

	case $option in
	-c | --config | --schema | --reverse) _driftline_files "$word" ;;
	-t | --target)
		_driftline_offer "$word" < <("$program" strategies -c "$config" 2>/dev/null |
			sed -n 's/^target "\([[:alnum:]_.-]*\)" (.*/\1/p')
		;;
	--read-mode)
		_driftline_offer "$word" < <("$program" --version | sed -n 's/^read modes: //p' | tr ' ' '\n')
		;;
	--with) _driftline_offer "$word" $((${#word} - ${#typed})) < <(_driftline_answers | tr ' ' '\n') ;;
	--log-format) _driftline_offer "$word" <<<$'text\njson' ;;
	--name | --scratch | --table | --column) ;;
	*)
		if [[ $word != -* && -z $command ]]; then
			_driftline_offer "$word" <<<"$commands"
		elif [[ $word != -* && ($command == plan || $command == apply) ]]; then
			_driftline_files "$word"
		else
			_driftline_offer "$word" < <("$program" ${command:+"$command"} --help 2>/dev/null |
				sed -n '/^Options:/,/^$/s/^ .... \(--[a-z-]*\).*/\1/p')
		fi
		;;
	esac
}

complete -F _driftline driftline
