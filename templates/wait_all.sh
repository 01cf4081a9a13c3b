trap 'signal_all TERM' TERM INT HUP
trap 'signal_all USR1' USR1
# The first to fail gives the exit code, and the others have 30 seconds to stop.
status=0
while ((${#children[@]})); do
  sleep 0.2 || true
  for child in "${!children[@]}"; do
    if kill -0 "${children[child]}" 2>/dev/null; then
      ((status == 0 || SECONDS < 30)) || kill -KILL "${children[child]}" 2>/dev/null || true
      continue
    fi
    code=0
    wait "${children[child]}" || code=$?
    unset 'children[child]'
    ((status || code == 0)) || { status=$code SECONDS=0; signal_all TERM; }
  done
done
{{before_exit}}exit "$status"
