# shellcheck shell=bash
# Bash completion for cudist. Commands and options come from the program's own --help.

_cudist() {
    local current=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    local program=${COMP_WORDS[0]/#\~\//$HOME/} commands word command='' words=''
    # Bash splits --backend=cpu into three words.
    if [[ $current == = ]]; then
        current=''
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    commands=$("$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $command == '' || $command == scale ]] && grep -qxF -- "$word" <<<"$commands"; then
            command=$word
        fi
    done
    case $before in
    --backend) words='auto cuda cpu' ;;
    --by) words=$(printf 'time.%s ' month season day dayofyear hour year yearseason yearmonth date) ;;
    --compress) words='gzip zstd bslz4 none' ;;
    --decode | --encode) words='auto gpu cpu' ;;
    --dtype) words='int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64' ;;
    --out-dtype) words='int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64' ;;
    --format) words='table csv extrap' ;;
    --method) [[ $command == regrid ]] && words='conservative bilinear nearest' || words='linear lower higher nearest' ;;
    --overlap) words='first last' ;;
    --valid-range) words=off ;;
    --pattern) words='uniform normal ramp constant ill-conditioned' ;;
    *)
        if [[ $current == -* ]]; then
            words=$("$program" ${command:+"$command"} --help | grep -o -- '--[a-z][a-z-]*' | sort -u)
        elif [[ $command == '' || $before == -- ]]; then
            words=$commands
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _cudist cudist
