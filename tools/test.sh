# shellcheck shell=bash
# ./dev test

# compile_tests FOLDER [CTEST ARGS]: only the tests that are picked, if each is a target's name.
compile_tests() {
  local name targets=()
  (($# == 1)) || mapfile -t targets < <(ctest --test-dir "$ROOT/$1" -N "${@:2}" 2>/dev/null |
    sed -n 's/^ *Test *#[0-9]*: //p')
  for name in "${targets[@]}"; do
    [[ -n $(find "$ROOT/$1" -type d -name "$name.dir" -print -quit) ]] || targets=()
  done
  compile "$1" "${targets[@]}"
}

# run_ctest FOLDER [CTEST ARGS]
run_ctest() {
  local without=(--label-exclude slow)
  [[ -z ${SLOW:-} ]] || without=()
  say "Running the tests in $1/"
  # End-to-end tests mostly wait, so run more of them than there are cores.
  run_for "$1" env -u KUBECONFIG -u KUBERNETES_SERVICE_HOST -u KUBERNETES_SERVICE_PORT \
    DAVIT_CACHE_MUTATION_DETECTOR=true \
    ctest --test-dir "$ROOT/$1" --parallel "$((JOBS + 1))" --output-on-failure --no-tests=error \
    "${without[@]}" "${@:2}"
}

# test_sanitized FOLDER SANITIZERS [CTEST ARGS]: unoptimised, since building takes longer than running.
test_sanitized() {
  configure "$1" -DDAVIT_BUILD_TESTS=ON -DDAVIT_SANITIZE="$2" -DCMAKE_BUILD_TYPE=Sanitize \
    -DCMAKE_C_FLAGS_SANITIZE=-O0 -DCMAKE_CXX_FLAGS_SANITIZE=-O0
  compile_tests "$1" "${@:3}"
  # Crashes are left to the host's own handler, which tests exercise on purpose. The compiler flags
  # are for the projects that tests build against the instrumented test kit.
  local signals=handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0
  ASAN_OPTIONS=$signals:exitcode=66 UBSAN_OPTIONS=print_stacktrace=1:print_summary=1:exitcode=66 \
    TSAN_OPTIONS=$signals:halt_on_error=1:second_deadlock_stack=1 \
    CXXFLAGS=-fsanitize=$2 CFLAGS=-fsanitize=$2 run_ctest "$1" "${@:3}"
}

command_test() {
  local mode=${1:-}
  case $mode in
    --all)
      SLOW=true command_test "${@:2}"
      command_test --sanitize "${@:2}"
      return
      ;;
    --slow)
      SLOW=true command_test -L slow "${@:2}"
      return
      ;;
    --sanitize | --sanitize=address | --sanitize=thread) shift ;;
    --sanitize*) refuse "use --sanitize, --sanitize=address or --sanitize=thread" ;;
    *) mode= ;;
  esac
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_LIBRARY_PACKAGES[@]}" "${TEST_TOOL_PACKAGES[@]}"
  need_programs etcd kube-apiserver kube-controller-manager kubectl helm kustomize prometheus promtool \
    docker-registry oras
  if [[ -n ${SLOW:-} ]]; then
    need_programs cosign
    need_older_server
  fi
  if [[ -z $mode ]]; then
    configure build -DDAVIT_BUILD_TESTS=ON
    compile_tests build "$@"
    run_ctest build "$@"
    return
  fi
  [[ $mode == *=thread ]] || test_sanitized build-asan address,undefined "$@"
  [[ $mode == *=address ]] || test_sanitized build-tsan thread "$@"
}
