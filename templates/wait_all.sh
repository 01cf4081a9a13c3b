# The first to fail stops the others, and gives the exit code.
trap 'kill -TERM "${children[@]}" 2>/dev/null || true' TERM INT HUP
trap 'kill -USR1 "${children[@]}" 2>/dev/null || true' USR1
status=0
while ((${#children[@]})); do
  sleep 0.2 || true
  for child in "${!children[@]}"; do
    if kill -0 "${children[child]}" 2>/dev/null; then
      ((status == 0 || SECONDS < {{grace}})) || kill -KILL "${children[child]}" 2>/dev/null || true
      continue
    fi
    wait "${children[child]}" || ((code = $?, status)) || { status=$code SECONDS=0; kill -TERM $$; }
    unset 'children[child]'
  done
done
exit "$status"
