# The pods form a ring. Each hears the one before it, and passes every message on until it is back at its sender.
pod_count={{nodes}} pod_rank={{rank}} lost={{lost}}
next=$(((pod_rank + 1) % pod_count)) here=0 finished=0 verdict='' sending=0 closed=0
port_of() { echo $(({{first_port}} + ({{offset}} + $1) % {{ports}})); }

# Bash cannot listen. Each of these prints what one connection sends.
if perl -MIO::Socket::IP -e '' 2>/dev/null; then
  listen=(perl -MIO::Socket::IP -e '$| = 1; @options = (LocalPort => shift, Listen => 1, ReuseAddr => 1);
    $server = IO::Socket::IP->new(@options, LocalHost => "::", V6Only => 0) || IO::Socket::IP->new(@options);
    $peer = $server->accept; close $server; print while <$peer>')
elif python3 -I -c 'from socket import create_server' 2>/dev/null; then
  listen=(python3 -I -u -c 'import socket, sys
both = socket.has_dualstack_ipv6()
family = socket.AF_INET6 if both else socket.AF_INET
with socket.create_server(("", int(sys.argv[1])), family=family, dualstack_ipv6=both) as server:
    peer = server.accept()[0]
for line in peer.makefile("rb"):
    sys.stdout.buffer.write(line)')
elif command -v nc >/dev/null; then
  listen=(nc -l -p)
else
  echo "ngcflow: the image has no Perl, Python 3.8 or nc, so its pods start and stop each on its own." >&2
  exec "${@:-true}"
fi

receive() {
  # The port was taken, or the caller was no pod.
  read -r line || return
  # Kubernetes takes longer than this to give up a silent node, so nothing is gained by less patience.
  while echo "$line" && read -r -t 300 line; do :; done
  echo "end $lost"
}
connect() (
  # A name may still lead to the pod of an earlier attempt, which never answers.
  self=$BASHPID
  { sleep 15; kill -KILL "$self"; } &
  exec 3<>"/dev/tcp/{{host}}/$(port_of "$next")"
  code=$?
  kill -KILL $!
  ((code == 0)) || exit 1
  # A pod that has finished closes its end too, so the ring's last messages get time to come round.
  { while sleep 1 && (echo alive >&3); do :; done; echo "closed 1"; sleep 30; echo "end $lost"; } &
  echo "sending 1"
  cat >&3
  echo "sending 0"
)
exec {inbox}<> <(:)
until "${listen[@]}" "$(port_of "$pod_rank")" | receive; do sleep 1; done >&"$inbox" 2>/dev/null &
while sleep 0.5; do echo tick; done >&"$inbox" 2>/dev/null &
exec {outbox}> >(exec >&"$inbox" 2>/dev/null; until connect; do sleep 0.5; done)
trap : PIPE
trap 'echo "end $lost" >&"$inbox"' TERM INT HUP

send() { echo "$1 $2" >&"$outbox"; } 2>/dev/null
take_message() {
  read -r -u "$inbox" word number && [[ $number =~ ^[0-9]{1,6}$ ]] || return 0
  case $word in
  here) here=$((here + 1)) ;;
  finished) finished=$((finished + 1)) ;;
  # Back at its sender, it shows that every pod is still there. So the error is the program's own.
  failed) [[ $number != "$pod_rank" ]] || verdict=${verdict:-$status} ;;
  end) verdict=${verdict:-$number}; return ;;
  sending) sending=$number; return ;;
  closed) closed=1; return ;;
  *) return ;;
  esac
  [[ $verdict || $number == "$pod_rank" ]] || send "$word" "$number"
}
leave() {
  exec {outbox}>&-
  local deadline=$((SECONDS + 10))
  while [[ $sending == 1 ]] && ((SECONDS < deadline)); do take_message; done
  exit "$1"
}
say() { echo "ngcflow: $1." >&2; { printf %s "$1" >/dev/termination-log; } 2>/dev/null; }

send here "$pod_rank"
reminder=60
until [[ $verdict ]] || ((here == pod_count)); do
  if ((SECONDS >= {{seconds}})); then
    verdict={{gave_up}}
  elif ((closed && $#)); then
    # At once, or a pod that has restarted would join a ring that is already broken.
    verdict=$lost
  elif ((SECONDS >= reminder)); then
    echo "ngcflow: waiting until all $pod_count pods have started, and reach each other." >&2
    reminder=$((reminder + 600))
  else
    take_message
  fi
done
if [[ $verdict ]]; then
  send end "$verdict"
  if ((verdict == lost)); then
    say "a pod was lost before all $pod_count had started"
  else
    say "its $pod_count pods did not all start and meet within kubernetes.start_timeout, {{timeout}}"
    echo "If they all ran, allow TCP ports {{first_port}} to {{last_port}} between them, or set kubernetes.group: false." >&2
  fi
  leave "$verdict"
fi
