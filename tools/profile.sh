# shellcheck shell=bash
# ./dev profile

# busy_functions PERF_DATA: those of the host that its workers and informers were often found in.
busy_functions() {
  perf report --input "$1" --stdio --quiet --no-demangle --dsos davit --sort comm,symbol \
    --fields sample,comm,symbol |
    awk '$2 ~ /^[rw]\// && $4 ~ /^_Z/ { sub(/\..*/, "", $4); samples[$4] += $1 }
         END { for (name in samples) if (samples[name] >= 3) print name }' | LC_ALL=C sort
}

command_profile() {
  (($# == 0)) || refuse "profile takes no arguments"
  local data=$ROOT/build/profile.data list=host/cli/busy_functions.txt names
  need_packages linux-perf
  prepare_bench
  compile build davit-bench
  perf record --event cpu-clock:u --freq 10000 --output "$data" -- \
    "$ROOT/build/bin/davit-bench" --only reconciles --output "$ROOT/build/profile"
  names=$(busy_functions "$data")
  [[ -n $names ]] || fail "$data has no sample of the host, so $list is left as it is"
  printf '%s\n' "# The linker places these together. Written by ./dev profile." "$names" >"$ROOT/$list"
  say "Wrote $list"
}
