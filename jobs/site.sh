# shellcheck shell=bash
# What is particular to your cluster. Copy this file to ~/.config/cudist/site.sh, or name your copy
# in CUDIST_SITE. The scripts beside it read it before they submit a job, and again in the job.

# export SBATCH_ACCOUNT=my-project SBATCH_PARTITION=gpu
# module load openmpi hdf5

# If cudist is not on the PATH:
# export CUDIST=$HOME/.local/bin/cudist

# The GPUs of a job, where the default of 4 per node does not suit:
# export SBATCH_GRES=gpu:a100:2

# If your MPI needs another of the types in `srun --mpi=list` than pmix:
# export SLURM_MPI_TYPE=pmi2

# If srun cannot start your MPI:
# export CUDIST_LAUNCHER='mpirun --bind-to none'
