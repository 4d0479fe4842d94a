# shellcheck shell=bash disable=SC2034  # The lists are for the other files.
# Compilers and libraries, by their Debian 12 names.

# make is for a plain `cmake -B`, as plugin authors run it; dpkg-dev and file are for CPack.
BUILD_PACKAGES=(g++ cmake ninja-build make ccache pkg-config dpkg-dev file libboost1.81-dev
  libssl-dev libzstd-dev rapidjson-dev libfmt-dev libspdlog-dev prometheus-cpp-dev libyaml-cpp-dev
  libcli11-dev libprotozero-dev)
TEST_LIBRARY_PACKAGES=(libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev)
RUST_PACKAGES=(cargo librust-serde-dev librust-serde-derive-dev librust-serde-json-dev)
TEST_TOOL_PACKAGES=("${RUST_PACKAGES[@]}" clang-19 libc++-19-dev libc++abi-19-dev curl openssl git
  ca-certificates mount gdb)
LINT_PACKAGES=(clang-format-19 clang-tidy-19 shellcheck jq git "${RUST_PACKAGES[@]}" rustfmt
  rust-clippy)
FUZZ_PACKAGES=(clang-19 libclang-rt-19-dev)

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

# A program of the package's name counts too, wherever it came from.
have_package() {
  have "$1" || [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    fail "this needs root, and there is no sudo. Run it as root, then try again: $*"
  fi
}

need_packages() {
  local package missing=()
  for package in "$@"; do
    have_package "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! is_debian_12; then
    say "This is not Debian 12, so no package is installed for you. Going on, in the hope that" \
      "you have your distribution's equivalents of: ${missing[*]}"
    return 0
  fi
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -q
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -q -y --no-install-recommends "${missing[@]}"
}
