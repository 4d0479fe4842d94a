# shellcheck shell=bash
# Configuring and compiling.

# configure FOLDER [CMAKE ARGS]: quiet unless it fails.
configure() {
  local folder=$ROOT/$1 generator=(-G Ninja) output
  # A folder made by a plain `cmake -B` keeps its generator.
  [[ ! -f $folder/CMakeCache.txt ]] || generator=()
  output=$(cmake -S "$ROOT" -B "$folder" "${generator[@]}" -DDAVIT_WERROR=ON "${@:2}" 2>&1) ||
    fail "CMake could not configure $1/:"$'\n'"$output"
}

# run_for FOLDER COMMAND...: runs a command that starts programs of that build folder. g++ 12's
# sanitizers fail with the address randomisation of newer kernels, so it is off for them.
run_for() {
  if [[ $1 != build ]] && setarch -R true 2>/dev/null; then setarch -R "${@:2}"; else "${@:2}"; fi
}

# compile FOLDER [TARGET...]
compile() {
  local folder=$1
  shift
  say "Building ${*:-everything} in $folder/ with $JOBS jobs"
  run_for "$folder" cmake --build "$ROOT/$folder" --parallel "$JOBS" --target "${@:-all}"
}

# run_target TARGET [ARGS]: builds the program of that name, and execs it.
run_target() {
  local program
  compile build "$1"
  program=$(find "$ROOT/build" -type f -name "$1" -perm -u+x -print -quit)
  exec "$program" "${@:2}"
}

command_build() {
  (($# == 0)) || refuse "build takes no arguments"
  need_packages "${BUILD_PACKAGES[@]}"
  configure build -DDAVIT_BUILD_TESTS=OFF
  compile build
  say "Built build/bin/davit"
}
