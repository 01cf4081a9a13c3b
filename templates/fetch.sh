if [[ ! -e $image ]]; then
  mkdir -p "${image%/*}"
  (
    flock 9 || true # one pull at a time; without locks, the rename still keeps it safe
    [[ ! -e $image ]] || exit 0
    partial=$(mktemp -d "$image.XXXXXX")
    trap 'rm -rf "$partial"' EXIT
    {{pull}} >&2
    chmod go= "$partial/image" # it may have needed your key
    mv "$partial/image" "$image"
  ) 9>"$image.$UID.lock"
fi
