# shellcheck shell=bash
# What every part of ./dev uses.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/davit
JOBS=${DAVIT_JOBS:-$(nproc)}
export CACHE JOBS

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

# For wrong arguments.
refuse() {
  printf 'dev: %s\n' "$*" >&2
  exit 2
}

have() { command -v "$1" >/dev/null; }
