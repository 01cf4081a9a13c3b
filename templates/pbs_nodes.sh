# pbs_tmrsh, not pbsdsh, which exits 0 when its tasks fail. It must outlast the TERM that they all get.
children=()
for node in "${!hosts[@]}"; do
  (trap '' TERM; exec pbs_tmrsh "${hosts[node]}" /bin/bash -lc "$shared; node_rank=$node; task") &
  children+=($!)
done
{{wait_all}}
