#!/bin/bash
# A scaling study in one allocation: sbatch --nodes=4 scale.sbatch --plot s.svg -- sum run.h5:/u
# The table goes to the job's log, and the record to cudist-scale-JOBID.json.
#SBATCH --job-name=cudist-scale
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=60
set -e
site=${CUDIST_SITE:-$HOME/.config/cudist/site.sh}
# shellcheck source=/dev/null
if [[ $CUDIST_SITE || -e $site ]]; then source "$site"; fi
[[ $SLURM_JOB_ID ]] || exec sbatch "$0" "$@"

# srun does not inherit the cores per task from the job.
export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
read -ra launcher <<<"${CUDIST_LAUNCHER:-srun --mpi=pmix --kill-on-bad-exit}"
record=cudist-scale-$SLURM_JOB_ID.json
study=$("${launcher[@]}" "${CUDIST:-cudist}" scale --backend cuda --json "$@")
printf '%s\n' "$study" >"$record"
exec "${CUDIST:-cudist}" report --quiet "$record"
