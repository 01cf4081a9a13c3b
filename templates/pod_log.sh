{{supervise}}
exec > >(trap '' TERM; exec tee -a {{log}}) 2>&1
copier=$!
supervise "$@"
# The container ends with this shell, so the last lines must be written first.
exec >/dev/null 2>&1
for _ in {1..50}; do kill -0 "$copier" && sleep 0.1 || break; done
exit "$status"
