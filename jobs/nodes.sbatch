#!/bin/bash
# Several GPU nodes: sbatch --nodes=4 nodes.sbatch add a.h5 b.h5 -o c.h5
#SBATCH --job-name=cudist
#SBATCH --nodes=2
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
