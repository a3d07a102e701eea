# shellcheck shell=bash disable=SC1090
source <(HCATOP_COMPLETE=bash hcatop)
