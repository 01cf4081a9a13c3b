# A shared file is used only if it is yours or root's, and nobody else can change it.
if [[ -e $image ]]; then
  usable=$(find "$image" -maxdepth 0 -type f -readable \( -uid "$UID" -o -uid 0 \) ! -perm /022)
else
  usable=$(mkdir -p "${image%/*}" 2>/dev/null && find -H "${image%/*}" -maxdepth 0 -writable) || true
fi
[[ $usable ]] || image={{own}}/${image##*/}
