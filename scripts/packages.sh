# shellcheck shell=bash
# The Debian 12 packages that the scripts install, and the function that installs them.
# shellcheck disable=SC2034

LIBRARY_PACKAGES=(libarchive-dev libbz2-dev libcli11-dev libcpp-httplib-dev libdeflate-dev libfmt-dev
  libhiredis-dev libhwloc-dev libiberty-dev liblz4-dev liblzma-dev libprotozero-dev libre2-dev libsqlite3-dev
  libtomlplusplus-dev libzstd-dev nettle-dev nlohmann-json3-dev opencl-c-headers zlib1g-dev)

BUILD_PACKAGES=(cmake esbuild g++ ninja-build pkg-config libopenmpi-dev "${LIBRARY_PACKAGES[@]}")

PACKAGING_PACKAGES=(dpkg-dev file python3-wheel)

TEST_PACKAGES=(libgtest-dev python3-pytest python3-pytest-xdist gdb gdb-multiarch clang-19 lld-19
  llvm-19 gfortran rustc dwz xz-utils libdebuginfod1 libc6-dbg libopenmpi-dev openmpi-bin
  openjdk-17-jdk-headless qemu-user graphviz mpich libmpich-dev chromium clang-tools-19
  firefox-esr fonts-wqy-microhei
  librocrand1 zstd pocl-opencl-icd ocl-icd-opencl-dev clpeak clblast-tests clfft-client
  openssh-client openssh-server qemu-system-misc man-db zsh python3-mpi4py
  python3-venv redis-server slurmctld slurmd slurm-client iproute2 strace heaptrack libjemalloc2
  "${PACKAGING_PACKAGES[@]}")
if [[ $(uname -m) != aarch64 ]]; then
  TEST_PACKAGES+=(gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross)
fi

# clang-tidy 22 passes over system headers, which halves its time. A benchmark includes libunwind.
LINT_PACKAGES=(clang-format-19 clang-tidy-22 libunwind-dev mypy python3-typeshed shellcheck git)

BENCH_PACKAGES=(python3 llvm-19 elfutils gdb python3.11-dbg libstdc++6-12-dbg openjdk-17-dbg
  openmpi-bin lammps lammps-examples libunwind-dev linux-perf ripgrep chromium
  pocl-opencl-icd ocl-icd-opencl-dev gfortran libopenmpi-dev mpich libmpich-dev python3-mpi4py
  redis-server strace heaptrack)

FUZZ_PACKAGES=(clang-19 libclang-rt-19-dev)

# Installs those of the named packages that are missing, through sudo unless run as root.
install_packages() {
  local name missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; going on as if these were installed: $*" >&2
    return
  fi
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$name" 2>/dev/null) == *"ok installed"* ]] || missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_npm() { command -v npm >/dev/null || install_packages npm; }

# With the tools for tests and linting, which a build leaves out.
install_node_modules() {
  install_npm
  [[ viewer/node_modules/typescript -nt viewer/package-lock.json ]] || npm --prefix viewer ci --silent
}

# unpack_arm64 FOLDER PACKAGE...
# Unpacks Debian's arm64 packages, with all that they need, into FOLDER/root unless that exists. This
# machine's own packages stay as they are. FOLDER/owners has a list of each package's files.
unpack_arm64() {
  local cache=$1 package link apt
  [[ ! -d $cache/root ]] || return 0
  mkdir -p "$cache"/{lists,archives}/partial "$cache"/{owners,unpacked}
  touch "$cache/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o APT::Sandbox::User="$(id -un)" -o Dir::State="$cache" -o Dir::State::status="$cache/status"
    -o Dir::Cache="$cache")
  "${apt[@]}" update
  "${apt[@]}" install --download-only -y --no-install-recommends "${@:2}"
  for package in "$cache"/archives/*.deb; do
    dpkg-deb -X "$package" "$cache/unpacked" >"$cache/owners/$(dpkg-deb -f "$package" Package)"
  done
  find "$cache/unpacked" -lname '/*' | while read -r link; do
    ln -sfnr "$cache/unpacked$(readlink "$link")" "$link"
  done
  mv "$cache/unpacked" "$cache/root"
}
