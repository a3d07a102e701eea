# shellcheck shell=bash disable=SC1090
source <(HCATOP_COMPLETE=bash hcatop)

# Bash splits words at : and =, and hcatop would take each part for an argument.
_hcatop() {
    local typed=${COMP_LINE:0:COMP_POINT} before=() word
    [[ ${typed##* } != *:* ]] || return 0
    for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
        [[ $word == = ]] || before+=("$word")
    done
    local COMP_WORDS=("${before[@]}" "$2") COMP_CWORD=${#before[@]}
    _clap_complete_hcatop "$@"
}
complete -o nospace -o bashdefault -F _hcatop hcatop
