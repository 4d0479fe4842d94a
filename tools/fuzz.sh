# shellcheck shell=bash
# ./dev fuzz

# run_fuzzer NAME [LIBFUZZER ARGS]: runs in the folder of the fuzzer's seeds.
run_fuzzer() {
  local name=$1 log=$ROOT/build-fuzz/$1.log
  if ! env -C "$ROOT/tests/fuzz/seeds/$name" "$ROOT/build-fuzz/tests/fuzz/${name}_fuzzer" \
    -timeout=20 -artifact_prefix="$ROOT/build-fuzz/$name-" "${@:2}" 2>"$log"; then
    tail -n 60 "$log"
    fail "the $name fuzzer found a fault; the whole log is $log"
  fi
  tail -n 1 "$log"
}

# fuzz_for_seconds NAME SECONDS: continues from the corpus that earlier runs saved.
fuzz_for_seconds() {
  local corpus=$CACHE/fuzz/$1
  mkdir -p "$corpus"
  say "Fuzzing $1 for $2 s"
  run_fuzzer "$1" -max_total_time="$2" "$corpus" .
}

# fuzz_for_runs NAME RUNS: starts from the seeds alone, and saves no corpus. The seeds are given as
# a sorted list, because libFuzzer reads a folder in the file system's order.
fuzz_for_runs() {
  local seeds
  seeds=$(LC_ALL=C ls "$ROOT/tests/fuzz/seeds/$1")
  say "Fuzzing $1 with $2 inputs"
  run_fuzzer "$1" -seed=1 -runs="$2" -seed_inputs="${seeds//$'\n'/,}"
}

command_fuzz() {
  local fuzz=fuzz_for_seconds amount=${1:-60} source
  if [[ $amount == --runs ]]; then
    shift
    fuzz=fuzz_for_runs amount=${1:-}
  fi
  [[ $# -le 1 && $amount =~ ^[1-9][0-9]*$ ]] ||
    refuse "fuzz takes a number of seconds, or --runs and a number of inputs"
  need_packages "${BUILD_PACKAGES[@]}" "${FUZZ_PACKAGES[@]}"
  configure build-fuzz -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_FLAGS_FUZZ=-O1 -DDAVIT_BUILD_FUZZERS=ON \
    -DDAVIT_SANITIZE=address,undefined,fuzzer-no-link
  compile build-fuzz fuzzers
  for source in "$ROOT"/tests/fuzz/*_fuzzer.cc; do
    "$fuzz" "$(basename "$source" _fuzzer.cc)" "$amount"
  done
}
