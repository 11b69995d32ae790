#!/usr/bin/env bash
# Carries any MPI program past Slurm's time limit, on whichever nodes it gets next:
#
#   sbatch --nodes=4 --ntasks=128 --time=24:00:00 requeue.sbatch ./solver input.dat
#
# Five minutes before the limit, the job is saved and goes back into the queue. Allow more if your checkpoints
# take longer. All nodes must see the working directory.
#
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# A requeued job keeps its id, and so finds its checkpoint. Each task of an array has an id of its own.
mpiexec --resume --checkpoint-on USR1 --checkpoint-dir "job-$SLURM_JOB_ID.checkpoint" "$@" &
launcher=$!

# Slurm warns this script alone. The warning ends a wait, so there must be another.
trap 'interrupted=yes; kill -USR1 "$launcher"' USR1
interrupted=yes
while [[ $interrupted ]]; do
  interrupted=
  wait "$launcher"
  status=$?
done

# 75 says that the job has stopped after a checkpoint.
if ((status == 75)); then
  # One task of an array has the array's own id, and to requeue that would requeue every task.
  if [[ ${SLURM_ARRAY_TASK_ID-} ]]; then
    exec scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
  fi
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
