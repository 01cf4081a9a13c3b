#!/bin/bash
# oom: 127.0.0.1:5000/test/base:1@sha256:9369204a9f5950787bd0e08e64cecd3361c2d1bf3c56b1864b1f7c490f1f5635
# Written by ngcflow for slurm-apptainer. Submit it with: sbatch oom.sbatch
#SBATCH --job-name=oom
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:1
#SBATCH --time=00:10:00
# shellcheck disable=SC2317,SC2329 # functions are also run by name
set -euo pipefail

# Runs a command and passes signals on to it. Its exit code is left in $status.
supervise() {
  "$@" &
  local child=$! waiting=yes
  trap 'waiting=yes stopped=yes; kill -TERM "$child" 2>/dev/null || true' TERM INT HUP
  trap 'waiting=yes; kill -USR1 "$child" 2>/dev/null || true' USR1
  while [[ $waiting ]]; do # a signal ends the wait early
    waiting='' status=0
    wait "$child" || status=$?
  done
}

job() {
  NGCFLOW_JOB_ID=261231-hgh72
  mkdir -p /home/user/project/runs/oom
  echo 'The log is' /home/user/project/runs/oom/job.log
  note log "$(stat -c %s /home/user/project/runs/oom/job.log 2>/dev/null || echo 0)" /home/user/project/runs/oom/job.log
  exec >>/home/user/project/runs/oom/job.log 2>&1

  login=$record/secrets/.login/env
  # The image is pulled once, and kept.
  image="/scratch/images/127.0.0.1_5000+test+base+sha256=9369204a9f5950787bd0e08e64cecd3361c2d1bf3c56b1864b1f7c490f1f5635+$(uname -m).sif"
  for _ in 1 2; do # again, as another user's file may have come in the meantime
    # A shared file is used only if its owner is trusted, and nobody else can change it.
    if [[ -e $image ]]; then
      usable=$(find "$image" -maxdepth 0 -type f -readable ! -perm /022 -printf '%U\n%u\n' |
        grep -Fx -e "$UID" -e 0) || true
    else
      usable=$(mkdir -p "${image%/*}" 2>/dev/null && find -H "${image%/*}" -maxdepth 0 -writable) || true
    fi
    [[ $usable ]] || image="${XDG_CACHE_HOME:-$HOME/.cache}/ngcflow/images"/${image##*/}
    if [[ ! -e $image ]]; then
      mkdir -p "${image%/*}"
      (
        # One pull at a time, which clears what a killed one left. Without locks, the rename keeps it safe.
        if flock 9; then find "$image".part.* -maxdepth 0 -uid "$UID" -exec rm -rf {} + 2>/dev/null || true; fi
        [[ ! -e $image ]] || exit 0
        partial=$(mktemp -d "$image.part.XXXXXX")
        trap 'rm -rf "$partial"' EXIT
        # shellcheck disable=SC1090 # the registry's login, for the pull alone
        [[ ! -f $login ]] || . "$login"
        apptainer pull --no-https "$partial/image" docker://127.0.0.1:5000/test/base@sha256:9369204a9f5950787bd0e08e64cecd3361c2d1bf3c56b1864b1f7c490f1f5635 >&2 || exit 125
        printf '{"version": 1, "source": "%s", "pulled": %s}\n' 127.0.0.1:5000/test/base:1@sha256:9369204a9f5950787bd0e08e64cecd3361c2d1bf3c56b1864b1f7c490f1f5635 "$(date +%s)" >"$partial/origin"
        chmod go= "$partial/image" "$partial/origin" # it may have needed your key
        mv -f "$partial/origin" "$image.json" || true
        mv -f "$partial/image" "$image" || [[ -e $image ]]
      ) 9>"$image.$UID.lock"
    fi
  done
  touch -ac "$image" 2>/dev/null || true # marks it as in use
  # Apptainer ignores the image's WORKDIR, so it is read from the OCI config inside the SIF.
  workdir=$(
    for part in $(apptainer sif list "$image" | awk '/JSON/ {print $1}'); do
      [[ $(apptainer sif info "$part" "$image") != *oci-config.json* ]] || apptainer sif dump "$part" "$image"
    done | sed -n -e 's/.*"WorkingDir":"\([^"]\+\)".*/\1/p' -e t -e 's/^{.*/\//p'
  )
  [[ $workdir ]] || { echo "$image does not record a WORKDIR. Give the workload a workdir." >&2; exit 125; }

  master_port=$((20000 + SLURM_JOB_ID % 10000)) # differs between the jobs on a node

  # What each task does on its node.
  task() {
    set -euo pipefail

    # Scratch space on this node, removed at the end.
    scratch=$(mktemp -d "${TMPDIR:-/tmp}/ngcflow.XXXXXXXX")
    trap 'chmod -R u+w "$scratch" 2>/dev/null || true; rm -rf "$scratch" || true' EXIT
    mkdir -p "$scratch/tmp" "$scratch/home"

    # Variables go in as APPTAINERENV_*, because --env cuts values at commas and quotes.
    for variable in CUDA_VISIBLE_DEVICES "${!SLURM_@}"; do
      [[ ! -v $variable ]] || export "APPTAINERENV_$variable=${!variable}"
    done
    export "APPTAINERENV_NGCFLOW_JOB_ID=$NGCFLOW_JOB_ID" APPTAINERENV_PYTHONUNBUFFERED=1
    export APPTAINERENV_PET_NNODES=1 APPTAINERENV_PET_NPROC_PER_NODE=1 APPTAINERENV_PET_NODE_RANK=0
    export APPTAINERENV_PET_MASTER_ADDR=127.0.0.1 "APPTAINERENV_PET_MASTER_PORT=$master_port"
    export APPTAINERENV_MASTER_ADDR=127.0.0.1 "APPTAINERENV_MASTER_PORT=$master_port"
    export 'APPTAINERENV_OMPI_MCA_plm=^slurm' 'APPTAINERENV_OMPI_MCA_ras=^slurm' # an mpirun in the image has no srun to call
    export "APPTAINERENV_USER=$(id -un)" # the image does not know this user
    export APPTAINERENV_LR=0.1
    unset {http,https,all,no,ftp}_proxy {HTTP,HTTPS,ALL,NO,FTP}_PROXY # --cleanenv lets these through

    options=(
      --no-eval                         # arguments and variables are literal
      --cleanenv                        # host variables stay out
      --no-mount 'cwd,tmp'
      --home "$scratch/home:/userhome"  # not yours: ~/.local would shadow the image
      --nv
      --bind "$scratch/tmp:/tmp"
      --mount 'type=bind,source=/home/user/project/runs/oom,target=/output'
      --pwd "$workdir"
      --unsquash
    )

    supervise apptainer run "${options[@]}" "$image" \
      bash -c 'echo step 1; echo "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB"; exit 3'
    exit "$status"
  }

  shared=$(declare -p image workdir NGCFLOW_JOB_ID master_port; declare -f supervise task)
  trap : TERM # Slurm signals the tasks itself; ending this shell would cut their time to stop
  srun --export=ALL --kill-on-bad-exit=1 --ntasks-per-node=1 bash -c "$shared; task"
}

# Tells `ngcflow status` how the job went, even if the scheduler forgets. Without that folder, it does nothing.
record=${NGCFLOW_RECORD:-${XDG_STATE_HOME:-$HOME/.local/state}/ngcflow/jobs/261231-hgh72}
note() { [[ ! -d $record ]] || printf '%s %(%s)T %s\n' "$1" -1 "${*:2}" >>"$record/events" || true; }
[[ ! -d $record/secrets ]] || export NGCFLOW_SECRETS=$record/secrets

note start "$SLURM_JOB_ID" "$HOSTNAME"
job &
child=$! ending=exit waiting=yes
trap 'waiting=yes ending=stopped' TERM # the scheduler signals the program itself
trap 'waiting=yes' USR1
while [[ $waiting ]]; do # a signal ends the wait early
  waiting='' status=0
  wait "$child" || status=$?
done
trap '' TERM
# Slurm counts a restart as soon as it has decided on one. If it is silent, a stopped job may still get one.
shown=$(timeout 10 scontrol show job "$SLURM_JOB_ID") || true
if [[ $shown == *" Restarts=$((${SLURM_RESTART_COUNT:-0} + 1)) "* || (! $shown && $ending != exit) ]]; then
  ending=requeued
elif [[ $shown == *PreemptTime=[0-9]* ]]; then # with a grace time, only the tasks are signalled
  ending=requeued
fi
note end "$status" "$ending"
if [[ $ending != requeued ]]; then rm -rf "$record/secrets"; fi
[[ $ending == exit ]] || ((status)) || status=143 # so that no job that waits for it starts
set +e; exit "$status"
