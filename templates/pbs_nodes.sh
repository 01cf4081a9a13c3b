pid_file() { echo "\"\${TMPDIR:-/tmp}/ngcflow.$PBS_JOBID.$1.pid\""; }
children=()
for node in "${!hosts[@]}"; do
  start="echo \$\$ >$(pid_file "$node"); $shared; task $node"
  (trap '' TERM USR1; exec pbs_tmrsh "${hosts[node]}" /bin/bash -lc "$start") & # pbsdsh would hide a failure
  children+=($!)
done
signal_all() { # PBS itself sends SIGTERM to the first node only
  for node in "${!children[@]}"; do
    pbs_tmrsh "${hosts[node]}" /bin/bash -lc "kill -$1 \$(<$(pid_file "$node"))" || true &
  done
}
{{wait_all}}
