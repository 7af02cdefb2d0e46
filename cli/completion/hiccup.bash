# Bash completion for hiccup and hiccupd. It reads their --help, so it knows what they know.

# One line for each option: its name, and the name of its value if it takes one.
_hiccup_options() {
    "$@" --help 2>/dev/null </dev/null | awk '/^ +-/ {
        sub(/^ +/, ""); sub(/  .*/, ""); gsub(/,/, "")
        for (i = 1; i <= NF && $i ~ /^-/; i++) names = i
        for (i = 1; i <= names; i++) print $i, $(names + 1)
    }'
}

_hiccup_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_hiccup_offer_paths() {
    compopt -o filenames 2>/dev/null
    _hiccup_offer "$@"
}

_hiccup() {
    local word=$2 previous=$3 command=("${1/#\~\//$HOME/}") name value i
    COMPREPLY=()
    if [[ $1 != *hiccupd ]]; then
        if ((COMP_CWORD == 1)); then
            _hiccup_offer -W "$("${command[@]}" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
                --help --version" -- "$word"
            return
        fi
        command+=("${COMP_WORDS[1]}")
    fi

    # Bash makes three words of --option=value.
    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
    local -A values=([--help]='')
    while read -r name value; do values[$name]=$value; done < <(_hiccup_options "${command[@]}")

    # The options end at --, and for `hiccup run` at the game's name.
    local first_operand=
    for ((i = ${#command[@]}; i < COMP_CWORD; i++)); do
        name=${COMP_WORDS[i]}
        if [[ $name == -- ]]; then
            first_operand=$((i + 1))
        elif [[ $name != -* ]]; then
            [[ ${command[1]-} != run ]] || first_operand=$i
        elif [[ ${values[$name]-} ]]; then
            ((i++))
            [[ ${COMP_WORDS[i]} != = ]] || ((i++))
        fi
        [[ ! $first_operand ]] || break
    done

    if [[ ! $first_operand && $previous == -* && ${values[$previous]-} ]]; then
        case ${values[$previous]} in
        DIR) _hiccup_offer_paths -d -- "$word" ;;
        FILE) _hiccup_offer_paths -f -- "$word" ;;
        esac
    elif [[ ! $first_operand && $word == -* ]]; then
        _hiccup_offer -W "${!values[*]}" -- "$word"
    elif [[ ${command[1]-} == run && ${first_operand:-$COMP_CWORD} == "$COMP_CWORD" ]]; then
        _hiccup_offer_paths -c -- "$word"
    else
        _hiccup_offer_paths -f -- "$word"
    fi
}

complete -F _hiccup hiccup hiccupd
