#!/usr/bin/env bash
# Runs studies on a one-node Slurm and locally, and compares their tables. It gives itself a
# private network, because Slurm's daemons listen on every interface.
set -euo pipefail
if [ "${1:-}" != inside ]; then
    exec unshare --net --mount "$0" inside
fi
studies=${STUDIES:-demo majorminer}
checkout=$PWD
scratch=$(mktemp -d)
[ -z "${BAGWISE_MIRROR:-}" ] || export BAGWISE_MIRROR=$(realpath "$BAGWISE_MIRROR")
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$scratch"' EXIT

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # Slurm's look-ups need an address beside 127.0.0.1

# Snakemake clears SLURM_CONF inside a job, so the file must be in its usual place, for us alone.
mount --bind "$scratch" /etc/slurm
cat > "$scratch/slurm.conf" <<END
ClusterName=check
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MinJobAge=43200
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
END
mkdir "$scratch"/{state,spool}
mungekey --create --keyfile "$scratch/munge.key"
munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" 2> "$scratch/munge.log" &
sleep 1
slurmctld -D > "$scratch/slurmctld.log" 2>&1 &
slurmd -D > "$scratch/slurmd.log" 2>&1 &
timeout 60 bash -c 'until sinfo --noheader --states idle 2>/dev/null | grep -q idle; do sleep 1; done'

mkdir "$scratch/study"
cp params.yaml "$scratch/study"
(cd "$scratch/study" && bagwise run $studies --profile "$checkout/profiles/slurm" \
    --slurm-no-account --slurm-status-command squeue --slurm-init-seconds-before-status-checks 3)
jobs=$(squeue --noheader --states completed | wc -l)
[ "$jobs" -gt 0 ]

snakemake $studies
for table in "$scratch"/study/reports/*/per_tag.csv; do
    cmp "$table" "reports/${table#"$scratch"/study/reports/}"
    echo "Equal: ${table#"$scratch"/study/}"
done
echo "$jobs Slurm jobs gave the same tables as a local run."
