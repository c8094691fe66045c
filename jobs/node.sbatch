#!/bin/bash
# One GPU node: sbatch [SBATCH OPTION]... node.sbatch sum run.h5:/u
#SBATCH --job-name=cudist
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=30
set -e
site=${CUDIST_SITE:-$HOME/.config/cudist/site.sh}
# shellcheck source=/dev/null
if [[ $CUDIST_SITE || -e $site ]]; then source "$site"; fi
[[ $SLURM_JOB_ID ]] || exec sbatch "$0" "$@"

# srun does not inherit the cores per task from the job.
export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
read -ra launcher <<<"${CUDIST_LAUNCHER:-srun --mpi=pmix --kill-on-bad-exit}"
exec "${launcher[@]}" "${CUDIST:-cudist}" --backend cuda "$@"
