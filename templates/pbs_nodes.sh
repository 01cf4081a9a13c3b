children=()
for node in "${!hosts[@]}"; do
  # Not pbsdsh, which exits 0 when its tasks fail.
  (trap '' TERM USR1; exec pbs_tmrsh "${hosts[node]}" /bin/bash -lc "$shared; task $node") &
  children+=($!)
done
signal_all() { # PBS itself sends SIGTERM to the first node only
  for node in "${!children[@]}"; do
    pbs_tmrsh "${hosts[node]}" /bin/bash -c "kill -$1 \$(<\"\$TMPDIR/ngcflow.$node.pid\")" || true &
  done
}
{{wait_all}}
