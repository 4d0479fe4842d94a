#!/usr/bin/env bash
# Usage: make-root.sh BUILD_FOLDER NEW_FOLDER
# Fills NEW_FOLDER with every file of the container image: the host, its plugins, the libraries
# that they load, and the system's root certificates. There is no shell.
set -euo pipefail

if (($# != 2)); then
  echo "usage: $0 BUILD_FOLDER NEW_FOLDER" >&2
  exit 2
fi
mkdir "$2"
root=$(realpath "$2")

# Names the file's package where vulnerability scanners look, and keeps its licence.
record_package() {
  local owner package
  owner=$(dpkg-query -S "*${1#/usr}" 2>/dev/null | grep -v '^diversion' | sed -n 1p) || return 0
  package=${owner%%:*}
  dpkg-query -s "${owner%%: *}" >"$root/var/lib/dpkg/status.d/$package"
  [[ ! -f /usr/share/doc/$package/copyright ]] ||
    install -D -m 644 "/usr/share/doc/$package/copyright" "$root/usr/share/doc/$package/copyright"
}

cmake --install "$1" --prefix "$root/usr" --strip >/dev/null
rm -r "$root"/usr/{include,lib/cmake,lib/libdavit_testkit.so*,share/davit,share/doc/davit/{docs,sdk}}
mkdir -p "$root"/{dev,proc,etc/davit,usr/lib/ssl,var/lib/davit,var/lib/dpkg/status.d}

libraries=$(find "$root/usr" -type f \( -name davit -o -name '*.so' \) -exec ldd {} + |
  awk '/^\t/ { print ($2 == "=>" ? $3 : $1) }' | grep '^/' | sort -u)
# Rust plugins, and any that were built with an older glibc, also ask for these.
libc=$(grep '/libc\.so\.6$' <<<"$libraries")
for library in $libraries "${libc%/*}"/lib{dl.so.2,m.so.6,pthread.so.0,rt.so.1,util.so.1}; do
  install -D "$library" "$root$library"
  record_package "$library"
done

install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
ln -s /etc/ssl/certs/ca-certificates.crt "$root/usr/lib/ssl/cert.pem"
install -m 644 /etc/os-release "$root/etc/os-release"
echo 'davit:x:65532:65532::/var/lib/davit:/nonexistent' >"$root/etc/passwd"
echo 'davit:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
chmod -R a+rX "$root"
