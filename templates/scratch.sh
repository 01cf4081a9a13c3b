# Scratch space on this node, removed at the end.
scratch=$(mktemp -d "${TMPDIR:-/tmp}/ngcflow.XXXXXXXX")
trap '{{also}}chmod -R u+w "$scratch" 2>/dev/null || true; rm -rf "$scratch" || true' EXIT
