# shellcheck shell=bash
# The control plane and the other programs that tests run. Nothing here installs a service: each is
# unpacked below $CACHE and linked from $CACHE/bin, where the test kit looks by itself.

KUBERNETES_VERSION=1.34.3
OLDER_KUBERNETES_VERSION=1.33.4
HELM_VERSION=4.2.0
KUSTOMIZE_VERSION=5.8.1

have_program() {
  [[ -n ${KUBEBUILDER_ASSETS:-} && -x $KUBEBUILDER_ASSETS/$1 ]] || have "$1" ||
    [[ -x $CACHE/bin/$1 ]]
}

link_program() { ln -sfn "$1" "$CACHE/bin/$(basename "$1")"; }

# from_debian PROGRAM: unpacks the package, since installing it would start a service.
from_debian() {
  local package folder
  case $1 in
    etcd) package=etcd-server ;;
    prometheus | promtool) package=prometheus ;;
    docker-registry) package=docker-registry ;;
    *) return 1 ;;
  esac
  is_debian_12 || return 1
  folder=$CACHE/debian/$package
  if [[ ! -x $folder/usr/bin/$1 ]]; then
    say "Unpacking Debian's $package into $folder"
    rm -rf "$folder" && mkdir -p "$folder" || return 1
    # The package lists may be missing, or name a version that is gone.
    (cd "$folder" && { apt-get download -q "$package" ||
      { as_root apt-get update -q && apt-get download -q "$package"; }; }) || return 1
    dpkg-deb -x "$folder"/*.deb "$folder" && rm "$folder"/*.deb || return 1
  fi
  link_program "$folder/usr/bin/$1"
}

from_conda() {
  local conda package folder
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  case $1 in
    kube-apiserver | kube-controller-manager) package=kubernetes-server=${KUBERNETES_VERSION%.*} ;;
    kubectl) package=kubernetes-client=${KUBERNETES_VERSION%.*} ;;
    helm) package=kubernetes-helm ;;
    promtool) package=prometheus ;;
    *) package=$1 ;;
  esac
  folder=$CACHE/conda/${package/=/-}
  if [[ ! -x $folder/bin/$1 ]]; then
    say "Installing $package from conda-forge into $folder"
    rm -rf "$folder"
    "$conda" create -q -y -p "$folder" --override-channels -c conda-forge "$package" >&2 || return 1
  fi
  link_program "$folder/bin/$1"
}

# download URL CHECKSUM_URL FILE: the checksum file holds one sum, or a line for each file.
download() {
  local sums expected
  say "Downloading $1"
  sums=$(curl -fsSL --retry 2 "$2") && curl -fL --retry 2 --progress-bar -o "$3" "$1" || return 1
  expected=$(awk -v name="${1##*/}" 'NF == 1 || $2 == name { print $1; exit }' <<<"$sums")
  if [[ $(sha256sum <"$3") != "$expected  -" ]]; then
    rm -f "$3"
    fail "$1 does not match the checksum in $2"
  fi
}

# DAVIT_KUBERNETES_MIRROR stands in for the Kubernetes project's server.
from_upstream() {
  local arch url sums member='' folder=$CACHE/downloads
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  case $1 in
    kube-apiserver | kube-controller-manager | kubectl)
      url=${DAVIT_KUBERNETES_MIRROR:-https://dl.k8s.io}/release/v$KUBERNETES_VERSION/bin/linux/$arch/$1
      sums=$url.sha256
      ;;
    helm)
      url=https://get.helm.sh/helm-v$HELM_VERSION-linux-$arch.tar.gz
      sums=$url.sha256sum member=linux-$arch/helm
      ;;
    kustomize)
      url=https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv$KUSTOMIZE_VERSION
      sums=$url/checksums.txt member=kustomize
      url+=/kustomize_v${KUSTOMIZE_VERSION}_linux_$arch.tar.gz
      ;;
    *) return 1 ;;
  esac
  need_packages curl ca-certificates
  mkdir -p "$folder" && download "$url" "$sums" "$folder/$1.part" || return 1
  if [[ -n $member ]]; then
    tar -xzOf "$folder/$1.part" "$member" >"$folder/$1" && rm "$folder/$1.part" || return 1
  else
    mv "$folder/$1.part" "$folder/$1" || return 1
  fi
  chmod +x "$folder/$1" && link_program "$folder/$1"
}

need_programs() {
  local program
  mkdir -p "$CACHE/bin"
  for program in "$@"; do
    (
      flock 9 # Other checkouts share the cache.
      have_program "$program" || from_debian "$program" || from_conda "$program" ||
        from_upstream "$program" ||
        fail "could not get $program. Put it on PATH, or in the folder that KUBEBUILDER_ASSETS names."
    ) 9>"$CACHE/lock" || exit
  done
  export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$CACHE/bin
}

# Gets an older kube-apiserver into a cache of its own, and names its folder in the environment.
need_older_server() {
  export DAVIT_OLDER_KUBERNETES=$CACHE/older/bin
  local CACHE=$CACHE/older KUBERNETES_VERSION=$OLDER_KUBERNETES_VERSION
  mkdir -p "$CACHE/bin"
  [[ -x $CACHE/bin/kube-apiserver ]] || from_conda kube-apiserver || from_upstream kube-apiserver ||
    fail "could not get kube-apiserver $KUBERNETES_VERSION. Put it in $CACHE/bin."
}
