#!/usr/bin/env bash
# Runs a study through a real one-node Slurm, and compares it with a local run.
# Needs root, and Debian's slurm-wlm, munge and iproute2. Slurm lives in namespaces of its own,
# with loopback as its only network, and its settings never touch the machine's.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
if [ "${1:-}" != inside ]; then
    "$root/run" setup
    exec unshare --net --mount "$0" inside
fi
export PATH=$root/.venv/bin:$PATH
scratch=$(mktemp -d)
daemons=()
stop() {
    scancel --me 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$scratch"
    echo "Stopped Slurm."
}
trap stop EXIT

ip link set lo up
ip address add 127.0.0.2/8 dev lo
host=$(hostname -s)
mkdir "$scratch"/{etc,state,spool,study}
chmod 755 "$scratch"
cat >"$scratch/etc/slurm.conf" <<CONFIG
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=$host Default=YES MaxTime=INFINITE State=UP
CONFIG
mount --bind "$scratch/etc" /etc/slurm

mungekey --create --keyfile "$scratch/munge.key"
munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" 2>"$scratch/munge.log" &
daemons+=($!)
sleep 1
slurmctld -D 2>"$scratch/slurmctld.log" &
daemons+=($!)
slurmd -D 2>"$scratch/slurmd.log" &
daemons+=($!)
for _ in {1..30}; do
    [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && break
    sleep 1
done
sinfo

cd "$scratch/study"
cp "$root"/tests/system/{study.yaml,fragile.py} .
driftlab run study.yaml --profile "$root/profiles/slurm" --latency-wait 5 \
    --slurm-status-command squeue --slurm-no-account --slurm-init-seconds-before-status-checks 5 \
    2>cluster.log || { tail -n 60 cluster.log; exit 1; }
squeue --states all --sort i --format "%.3i %.10T %.7m %.6l %.4C %k"
driftlab run study.yaml --config results_dir=local 2>local.log
python "$root/tests/system/compare.py" results/system local/system
