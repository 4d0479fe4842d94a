# shellcheck shell=bash
# ./dev profile

# sampled_functions PERF_DATA: those of the host that its workers and informers were found in.
sampled_functions() {
  perf report --input "$1" --stdio --quiet --no-demangle --dsos davit --sort comm,symbol \
    --fields sample,comm,symbol |
    awk '$2 ~ /^[rw]\// && $4 ~ /^_Z/ { sub(/\..*/, "", $4); print $4 }'
}

# surviving_functions LIST: a small function that is well placed is too quick to be sampled again,
# so it stays listed for as long as the host has it.
surviving_functions() {
  nm --defined-only "$ROOT/build/bin/davit" |
    awk 'NR == FNR { listed[$0]; next } { sub(/\..*/, "", $3) } $3 in listed { print $3 }' "$1" -
}

command_profile() {
  (($# == 0)) || refuse "profile takes no arguments"
  local data=$ROOT/build/profile.data list=host/cli/busy_functions.txt names
  need_packages linux-perf
  prepare_bench
  compile build davit-bench
  perf record --event cpu-clock:u --freq 10000 --output "$data" -- \
    "$ROOT/build/bin/davit-bench" --only reconciles --output "$ROOT/build/profile"
  names=$(sampled_functions "$data")
  [[ -n $names ]] || fail "$data has no sample of the host, so $list is left as it is"
  names=$({ echo "$names" && surviving_functions "$ROOT/$list"; } | LC_ALL=C sort -u)
  printf '%s\n' "# The linker places these together. Written by ./dev profile." "$names" >"$ROOT/$list"
  say "Wrote $list"
}
