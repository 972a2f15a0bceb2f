#!/usr/bin/env bash
# Run real jobs on a one-node Slurm, in private namespaces, and keep their records.
# Needs root and Debian's slurm-wlm. Usage: tests/records/record_slurm.sh
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
if [ $$ != 1 ]; then
    # As process 1 of its own namespace, this script takes every daemon with it when it ends.
    exec unshare --net --uts --pid --fork --mount-proc bash "$here/record_slurm.sh"
fi

hostname node1
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, Slurm's address look-ups fail
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
mkdir state spool
export SLURM_CONF=$work/slurm.conf
cat > slurm.conf <<CONF
ClusterName=test
SlurmctldHost=node1(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=node1 NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=low Nodes=node1 Default=YES PriorityTier=1
PartitionName=high Nodes=node1 PriorityTier=2
CONF
head -c 128 /dev/urandom > munge.key
chmod 600 munge.key
munged --force --key-file munge.key --socket "$work/munge.socket" --pid-file "$work/munge.pid" \
    --log-file "$work/munge.log" --seed-file "$work/munge.seed"
slurmctld
slurmd
for _ in $(seq 60); do [ "$(sinfo -h -o %t | head -1)" = idle ] && break; sleep 1; done

cat > train.py <<'PYTHON'
import ctypes
import os
import sys
import time

time.sleep(2)
if sys.argv[1] == "segfault" or (sys.argv[1] == "ranks" and os.environ["SLURM_PROCID"] == "1"):
    ctypes.string_at(0)
time.sleep(600)
PYTHON

submit() {  # name, launcher, options for sbatch
    TFWATCH_DIR=$work/$1 sbatch --parsable --mem=500M --output="$1.out" "${@:3}" \
        --wrap "$2 tfwatch run train.py $1"
}
drain() { for _ in $(seq 200); do [ -z "$(squeue -h)" ] && return; sleep 1; done; return 1; }

submit time-limit "" --time=1
submit segfault "" --time=10
submit ranks "srun --kill-on-bad-exit" --time=10 --ntasks=2
cancelled=$(submit cancelled "" --time=10)
until [ "$(squeue -h -j "$cancelled" -o %T)" = RUNNING ]; do sleep 1; done
sleep 5
scancel "$cancelled"
drain
submit preempted "" --time=10 --cpus-per-task=4
sleep 8
sbatch --partition=high --cpus-per-task=4 --mem=100M --output=/dev/null --wrap true
drain
sleep 3

for name in time-limit segfault ranks cancelled preempted; do
    echo "== $name"
    cat "$name.out"
    python "$here/keep.py" "$work/$name" "$here/v1/slurm-$name" "$work"
done
rm -rf "$work"
