# Makes the place for a mount inside another, which the engine would make as root.
mount_point() { # OUTER_SOURCE PATH_INSIDE SOURCE
  [[ -d $1 && -e $3 && ! -e $1$2 ]] || return 0
  mkdir -p "$1${2%/*}" || return 0
  if [[ -d $3 ]]; then mkdir "$1$2"; else touch "$1$2"; fi || true
}
