#!/bin/bash
# Several GPU nodes: sbatch --nodes=4 nodes.sbatch add a.h5 b.h5 -o c.h5
#SBATCH --job-name=cudist
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --requeue
#SBATCH --time=30
set -e
site=${CUDIST_SITE:-$HOME/.config/cudist/site.sh}
# shellcheck source=/dev/null
if [[ $CUDIST_SITE || -e $site ]]; then source "$site"; fi
[[ $SLURM_JOB_ID ]] || exec "$(dirname "$(realpath "$0")")/submit" "$0" "$@"

# Submitted by sbatch with no request for GPUs, the job queues itself again with the defaults. They
# cannot be #SBATCH lines, since SLURM rejects those beside --gpus, --gpus-per-task or --cpus-per-gpu.
gpus=$SLURM_GPUS_ON_NODE$SLURM_GPUS$SLURM_GPUS_PER_NODE
if [[ $0 == */slurm_script && ! $gpus$SLURM_RESTART_COUNT && ! " $* " =~ \ --backend[\ =]cpu\  ]]; then
    echo "This job asked for no GPUs, so it is queued again with 4 per node."
    ranks=${SLURM_NTASKS_PER_NODE:-4} cores=${SLURM_CPUS_PER_TASK:-8}
    [[ ! $SLURM_CPUS_PER_GPU ]] || cores=$(((4 * SLURM_CPUS_PER_GPU + ranks - 1) / ranks))
    trap '' TERM
    scontrol requeuehold "$SLURM_JOB_ID"
    scontrol update "JobId=$SLURM_JOB_ID" StartTime=now+5 Gres=gpu:4 \
        "CPUsPerTask=$cores" "MinCPUsNode=$((cores * ranks))" || true
    exec scontrol release "$SLURM_JOB_ID"
fi

# srun does not inherit the cores per task from the job, and refuses cores per GPU without a GPU.
[[ ! $SLURM_CPUS_PER_TASK ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
[[ $gpus ]] || unset SLURM_CPUS_PER_GPU
# With a tree, SLURM now and then lets ranks leave MPI_Init too early, which crashes another.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}
read -ra launcher <<<"${CUDIST_LAUNCHER:-srun --mpi=${SLURM_MPI_TYPE:-pmix} --kill-on-bad-exit}"
exec "${launcher[@]}" "${CUDIST:-cudist}" --backend cuda "$@"
