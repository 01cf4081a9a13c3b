#!/bin/bash
# copies: no container
# Written by ngcflow for host. Run it with: bash copies.sh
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

NGCFLOW_JOB_ID=261231-eb8mx

task() {
  options=(
    "NGCFLOW_JOB_ID=$NGCFLOW_JOB_ID" PYTHONUNBUFFERED=1
    "NGCFLOW_INDEX=$NGCFLOW_INDEX"
    PET_NNODES=1 PET_NPROC_PER_NODE=1 PET_NODE_RANK=0  # torchrun's defaults
    PET_MASTER_ADDR=127.0.0.1 "PET_MASTER_PORT=$((20000 + $$ % 10000))"
    MASTER_ADDR=127.0.0.1 "MASTER_PORT=$((20000 + $$ % 10000))"
    CUDA_VISIBLE_DEVICES=
  )

  supervise env "${options[@]}" bash -c "echo copy \$NGCFLOW_INDEX"
  exit "$status"
}

failed=0 stopped=''
for NGCFLOW_INDEX in {1..2}; do
  supervise task
  ((failed)) || failed=$status
  [[ ! $stopped ]] || { failed=$((status ? status : 143)); break; }
done
exit "$failed"
