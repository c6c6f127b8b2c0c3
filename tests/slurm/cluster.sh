#!/usr/bin/env bash
# Runs a Slurm cluster of one node on loopback until its stdin closes. All its files are in DIR.
# It needs Debian's slurmctld, slurmd, slurm-client and munge, and prints "ready" when it is up.
#
#   tests/slurm/cluster.sh DIR [CONTROLLER_PORT NODE_PORT]
#   export SLURM_CONF=DIR/slurm.conf        # in another shell
#
# The partitions `main` and `gpu` share the node, and a job in `urgent` pre-empts theirs. The one
# GPU is fake.
set -euo pipefail
mkdir -p "${1:?name a folder, with no space in its path}"
dir=$(realpath "$1")
PATH=$PATH:/usr/sbin
export SLURM_CONF=$dir/slurm.conf
mkdir -p "$dir/state" "$dir/spool"

cat >"$SLURM_CONF" <<EOF
ClusterName=loopback
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=${2:-16817}
SlurmdPort=${3:-16818}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
# A job that goes back in the queue waits until its credential has expired.
AuthInfo=socket=$dir/munge.socket,cred_expire=5
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
GresTypes=gpu
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192 Gres=gpu:1
PartitionName=main Nodes=node Default=YES
PartitionName=gpu Nodes=node
PartitionName=urgent Nodes=node PriorityTier=2
EOF
echo "Name=gpu File=/dev/null" >"$dir/gres.conf"
(umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")

daemons=()
stop() {
    scancel --me || true
    for _ in {1..50}; do [[ $(squeue --noheader) ]] && sleep 0.2 || break; done
    kill "${daemons[@]}"
    wait
}
start() {
    "$@" >"$dir/$1.log" 2>&1 </dev/null &
    daemons+=($!)
}
await() {
    for _ in {1..300}; do "$@" 2>/dev/null && return || sleep 0.2; done
    tail "$dir"/*.log >&2
    exit 1
}
is_idle() { [[ $(sinfo --noheader --partition=main --format=%T) == idle ]]; }

trap stop EXIT
start munged --foreground --force --key-file="$dir/munge.key" --socket="$dir/munge.socket" \
    --pid-file="$dir/munged.pid" --seed-file="$dir/munge.seed"
await test -S "$dir/munge.socket"
start slurmctld -D -c
start slurmd -D -N node
await is_idle
echo ready
cat >/dev/null
