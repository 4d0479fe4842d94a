#!/bin/sh
# Usage: node-ca.sh SOURCE TARGET SECONDS
# Keeps TARGET/REGISTRY/ca.crt equal to each file in SOURCE, and removes all other folders there.
# Besides the shell it needs only cat, mkdir, mv, rm and sleep.

source_dir=${1:?the source folder is missing}
target_dir=${2:?the target folder is missing}
interval=${3:?the interval is missing}

# A ConfigMap key cannot hold a colon, so the last ".." stands for one.
set_registry() {
  registry=${1##*/}
  case $registry in
    *..*) registry=${registry%..*}:${registry##*..} ;;
  esac
}

# The dot keeps the shell from dropping newlines at the end.
same_content() {
  [ -f "$2" ] && [ "$(cat "$1" && echo .)" = "$(cat "$2" && echo .)" ]
}

# A container runtime may read the file at any moment, so it appears by a rename.
install_bundle() {
  folder=$target_dir/$registry
  same_content "$1" "$folder/ca.crt" && return
  if mkdir -p "$folder" && cat "$1" >"$folder/.ca.tmp" && mv -f "$folder/.ca.tmp" "$folder/ca.crt"
  then
    echo "installed $folder/ca.crt"
  else
    echo "cannot install $folder/ca.crt" >&2
    rm -f "$folder/.ca.tmp"
  fi
}

prune() {
  for folder in "$target_dir"/* "$target_dir"/.[!.]* "$target_dir"/..?*; do
    if [ ! -d "$folder" ] || [ -L "$folder" ]; then continue; fi
    case $wanted in
      */"${folder##*/}"/*) ;;
      *) rm -rf "$folder" && echo "removed $folder" ;;
    esac
  done
}

sync_once() {
  if [ ! -d "$source_dir" ] || [ ! -r "$source_dir" ] || [ ! -x "$source_dir" ]; then
    echo "cannot read $source_dir, so nothing is changed" >&2
    return
  fi
  wanted=/
  # The patterns leave out the volume's own entries, which begin with two dots.
  for file in "$source_dir"/* "$source_dir"/.[!.]*; do
    # A link can dangle while the kubelet updates the volume; its folder stays meanwhile.
    [ -f "$file" ] || [ -L "$file" ] || continue
    set_registry "$file"
    wanted=$wanted$registry/
    if [ -f "$file" ]; then install_bundle "$file"; fi
  done
  prune
}

umask 022
# A shell runs a trap only between commands, but a signal does interrupt "wait".
trap 'kill -s KILL "$!" 2>/dev/null; exit 0' TERM INT
while :; do
  sleep "$interval" &
  sync_once
  wait "$!"
done
