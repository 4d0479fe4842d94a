# shellcheck shell=bash
# ./dev fuzz

command_fuzz() {
  local seconds=${1:-60} source name corpus log
  [[ $# -le 1 && $seconds =~ ^[1-9][0-9]*$ ]] || refuse "fuzz takes a number of seconds"
  need_packages "${BUILD_PACKAGES[@]}" "${FUZZ_PACKAGES[@]}"
  configure build-fuzz -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_FLAGS_FUZZ=-O1 -DDAVIT_BUILD_FUZZERS=ON \
    -DDAVIT_SANITIZE=address,undefined,fuzzer-no-link
  compile build-fuzz fuzzers
  for source in "$ROOT"/tests/fuzz/*_fuzzer.cc; do
    name=$(basename "$source" _fuzzer.cc)
    corpus=$CACHE/fuzz/$name log=$ROOT/build-fuzz/$name.log
    mkdir -p "$corpus"
    say "Fuzzing $name for $seconds s"
    if ! "$ROOT/build-fuzz/tests/fuzz/${name}_fuzzer" -max_total_time="$seconds" -timeout=20 \
      -artifact_prefix="$ROOT/build-fuzz/$name-" "$corpus" "$ROOT/tests/fuzz/seeds/$name" 2>"$log"; then
      tail -n 60 "$log"
      fail "the $name fuzzer found a fault; the whole log is $log"
    fi
    tail -n 1 "$log"
  done
}
