#!/bin/bash
# The user whom the tests run as: not root, and in a second group.
. "$(dirname "$0")/lib.sh"
[ "$ACTION" = start ] || exit 0
D=$STATE/caller
getent group ngcproject >/dev/null || groupadd ngcproject
id "$CALLER" >/dev/null 2>&1 || useradd --no-create-home --shell /bin/bash --groups ngcproject "$CALLER"
[ "$(getent passwd "$CALLER" | cut -d: -f6)" = "$D/home" ] || usermod --home "$D/home" "$CALLER"
install -d -m 755 -o "$CALLER" -g "$CALLER" "$D/home"
install -d -m 700 -o "$CALLER" -g "$CALLER" "$D/run"
install -d -m 755 "$D/work"
