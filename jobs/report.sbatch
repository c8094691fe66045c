#!/bin/bash
# The report on finished jobs: sbatch report.sbatch --plot s.svg cudist-scale-*.json
#SBATCH --job-name=cudist-report
#SBATCH --ntasks=1
#SBATCH --time=5
set -e
site=${CUDIST_SITE:-$HOME/.config/cudist/site.sh}
# shellcheck source=/dev/null
if [[ $CUDIST_SITE || -e $site ]]; then source "$site"; fi
[[ $SLURM_JOB_ID ]] || exec sbatch "$0" "$@"

exec "${CUDIST:-cudist}" report "$@"
