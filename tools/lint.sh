# shellcheck shell=bash
# ./dev lint

project_files() {
  local file
  git -C "$ROOT" ls-files --cached --others --exclude-standard | while read -r file; do
    [[ ! -f $ROOT/$file ]] || echo "$file"
  done
}

is_shell_script() { [[ $1 == *.sh ]] || head -n 1 "$1" | grep -qaE '^#!.*[/ ](ba)?sh$'; }

# Clang rejects a line of Debian's RapidJSON that g++ ignores, so give it a copy without that line.
write_rapidjson_overlay() {
  local original folder=$ROOT/build/lint
  original=$(sed -n 's/^RAPIDJSON_INCLUDE_DIR:PATH=//p' "$ROOT/build/CMakeCache.txt")/rapidjson/document.h
  mkdir -p "$folder"
  sed 's/\(GenericStringRef& operator=(const GenericStringRef& rhs)\) {.*}/\1 = delete;/' \
    "$original" >"$folder/document.h"
  cat >"$folder/overlay.json" <<JSON
{"version": 0, "use-external-names": false,
 "roots": [{"type": "file", "name": "$original", "external-contents": "$folder/document.h"}]}
JSON
}

run_clang_tidy() {
  write_rapidjson_overlay
  say "clang-tidy: $# files, $JOBS at a time"
  printf '%s\0' "$@" | xargs -0 -n 1 -P "$JOBS" "$ROOT/tools/tidy-file"
}

# The template with a CRD is a whole crate only once `davit new` has put it together.
run_clippy() (
  export DAVIT_PREFIX=$ROOT/build CARGO_TARGET_DIR=$ROOT/build/lint/cargo
  local clippy=(cargo clippy --offline --quiet --workspace --all-targets -- --deny warnings)
  say "clippy"
  "${clippy[@]}" && cd build/lint && rm -rf with-crd &&
    "$ROOT/build/bin/davit" new with-crd --lang rust --crd >/dev/null &&
    cd with-crd && "${clippy[@]}"
)

command_lint() {
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_LIBRARY_PACKAGES[@]}" "${LINT_PACKAGES[@]}"
  local file files=() formatted=() tidied=() rust=() scripts=() failed=()
  for file in "$@"; do
    [[ -f $file ]] || refuse "no such file: $file"
    files+=("$(realpath --relative-to="$ROOT" "$file")")
  done
  (($#)) || mapfile -t files < <(project_files)
  ((${#files[@]})) || fail "this is no git checkout, so name the files to check"
  cd "$ROOT" || exit
  for file in "${files[@]}"; do
    case $file in
      tests/e2e/released/*/*) ;;   # A release's files, which must stay as they are.
      *.h) formatted+=("$file") ;; # clang-tidy sees a header through the files that include it.
      *.cc | *.c) formatted+=("$file") tidied+=("$file") ;;
      *.rs) rust+=("$file") ;;
      *) if is_shell_script "$file"; then scripts+=("$file"); fi ;;
    esac
  done
  tools/check-layout || failed+=(check-layout)
  if ((${#formatted[@]})); then
    say "clang-format: ${#formatted[@]} files"
    clang-format-19 --dry-run --Werror "${formatted[@]}" || failed+=(clang-format)
  fi
  if ((${#scripts[@]})); then
    say "shellcheck: ${#scripts[@]} files"
    shellcheck --external-sources "${scripts[@]}" || failed+=(shellcheck)
  fi
  if ((${#tidied[@]} + ${#rust[@]})); then
    # Some sources use types that the host program generates.
    configure build -DDAVIT_BUILD_TESTS=ON
    compile build davit_generated
  fi
  if ((${#rust[@]})); then
    say "rustfmt: ${#rust[@]} files"
    rustfmt --check --edition 2021 "${rust[@]}" || failed+=(rustfmt)
    run_clippy || failed+=(clippy)
  fi
  if ((${#tidied[@]})); then
    run_clang_tidy "${tidied[@]}" || failed+=(clang-tidy)
  fi
  ((${#failed[@]} == 0)) || fail "findings from: ${failed[*]}"
  say "Lint is clean"
}
