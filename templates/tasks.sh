children=()
for LOCAL_RANK in {0..{{last}}}; do
  RANK=$((PET_NODE_RANK * {{tasks}} + LOCAL_RANK))
  export RANK LOCAL_RANK
  exec "$@" &
  children+=($!)
done
signal_all() { kill "-$1" "${children[@]}" 2>/dev/null || true; }
{{wait_all}}
