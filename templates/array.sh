failed=0 stopped=''
for NGCFLOW_INDEX in {{indices}}; do
  supervise task
  ((failed)) || failed=$status
  [[ ! $stopped ]] || exit $((status ? status : 143))
done
exit "$failed"
