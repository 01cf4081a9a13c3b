# Slurm counts a restart as soon as it has decided on one. If it is silent, a stopped job may still get one.
shown=$(timeout 10 scontrol show job {{job}}) || true
if [[ $shown == *" Restarts=$((${SLURM_RESTART_COUNT:-0} + 1)) "* || (! $shown && $ending != exit) ]]; then
  ending=requeued
fi
