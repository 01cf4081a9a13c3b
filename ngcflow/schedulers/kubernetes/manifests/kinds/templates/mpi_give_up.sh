# The operator waits for ever for a missing worker or launcher, while the other pods keep their GPUs.
give_up() {
  echo "$1 within kubernetes.start_timeout, {{timeout}}" | tee /dev/termination-log >&2
  # After SIGTERM, sshd may exit with 0.
  kill -KILL $$
  exit
}
await_workers() {
  local number reached=()
  while sleep 5; do
    for ((number = 0; number < {{workers}}; number++)); do
      [[ ! ${reached[number]} ]] || continue
      if (: <>"/dev/tcp/{{name}}-worker-$number.{{name}}/{{port}}") 2>/dev/null; then reached[number]=yes; fi
    done
    ((${#reached[@]} < {{workers}})) || return
    # If it cannot even reach itself, the names are other than expected, which says nothing of the workers.
    ((SECONDS < {{seconds}} || ${#reached[@]} == 0)) || give_up "its {{workers}} workers did not all start and meet"
  done
}
# The launcher may listen on no port, but its name resolves while it runs. A retry may fail to start too.
watch_launcher() {
  local seen=$SECONDS
  command -v getent >/dev/null || return
  while sleep 5; do
    if getent hosts {{name}}-launcher.{{name}} || ! getent hosts "$HOSTNAME.{{name}}"; then seen=$SECONDS; fi >/dev/null
    ((SECONDS - seen < {{seconds}})) || give_up "its launcher did not start"
  done
}
{ (({{workers}} == 1)) || await_workers; watch_launcher; } &
