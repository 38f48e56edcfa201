#!/bin/bash
# Installs whichever of the named Debian packages are missing. Without the right to, it prints the command
# that does, and fails.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs the equivalents of: $*" >&2
    exit 0
fi

# dpkg-query fails for a package that it has never seen, which is one of the missing.
states=$(dpkg-query --show --showformat '<${Package} ${db:Status-Status}>' "$@" 2>/dev/null || true)
missing=()
for package in "$@"; do
    [[ $states == *"<$package installed>"* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
    as_root=(sudo -n)
    if ! sudo -n true 2>/dev/null; then
        echo "Some packages are missing. Run this as root, then make again:" >&2
        echo "apt-get update && apt-get install -y --no-install-recommends ${missing[*]}" >&2
        exit 1
    fi
fi

echo "Installing ${missing[*]}"
apt_get=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
# An unrelated source that cannot be reached is no reason to give up.
"${apt_get[@]}" update || true
"${apt_get[@]}" install -y --no-install-recommends "${missing[@]}"

# Debian starts a server as it installs it, but the benchmark starts its own. One that was here before is
# left as it is.
for package in "${missing[@]}"; do
    if [[ $package == *-server && -d /run/systemd/system ]]; then
        "${as_root[@]}" systemctl disable --now "$package.service"
    fi
done
