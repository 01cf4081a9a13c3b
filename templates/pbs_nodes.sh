# pbs_tmrsh, not pbsdsh, which exits 0 when its tasks fail.
children=()
for node in "${!hosts[@]}"; do
  pbs_tmrsh "${hosts[node]}" /bin/bash -lc "$shared; node_rank=$node; task" &
  children+=($!)
done
{{wait_all}}
