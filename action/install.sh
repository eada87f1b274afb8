#!/usr/bin/env bash
# Installs a release of Rolecast that the policies of this repository allow, for the rest of a GitHub job.
#
#   SOURCE   the URL of the repository that has the releases
#   VERSION  the exact version to install, or empty
#
# This script reads neither YAML nor ranges. Each release is asked in turn whether it may read the policies.
set -euo pipefail

fail() {
  echo "::error title=Rolecast::$1"
  exit 1
}

platform() {
  case "$RUNNER_OS $RUNNER_ARCH" in
    "Linux X64") echo x86_64-unknown-linux-gnu ;;
    "Linux ARM64") echo aarch64-unknown-linux-gnu ;;
    "macOS X64") echo x86_64-apple-darwin ;;
    "macOS ARM64") echo aarch64-apple-darwin ;;
    # Windows on Arm runs this one too.
    "Windows X64" | "Windows ARM64") echo x86_64-pc-windows-msvc ;;
    *) return 1 ;;
  esac
}

# Prints the versions to try. The action's own comes first, so that a new release changes nothing for a
# workflow that pins the action. The others follow from the newest down, without the prereleases.
candidates() {
  local own tags
  own=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
  # The checkout's git settings have the job's token, which is not meant for this address.
  tags=$(git -C "$RUNNER_TEMP" ls-remote --tags --refs --sort=-version:refname -- "$SOURCE") || return 1
  echo "$own"
  sed -n 's|.*refs/tags/v\([0-9]*\.[0-9]*\.[0-9]*\)$|\1|p' <<<"$tags" | awk -v own="$own" '$0 != own'
}

# Gets a file of a release into the current folder. It returns 1 if there is no such file. Any other failure
# ends the job, since a bad connection must not decide which version runs.
download() {
  local version=$1 file=$2 status
  status=$(curl --silent --show-error --location --retry 3 --proto-redir =https --output "$file" \
    --write-out '%{http_code}' --url "$SOURCE/releases/download/v$version/$file") || fail "cannot download $file"
  case $status in
    200) return 0 ;;
    404) return 1 ;;
    *) fail "cannot download $file: the server answers $status" ;;
  esac
}

# Unpacks a release into the current folder, once its checksum is right. It returns 1 if there is no such release.
unpack() {
  local version=$1 archive="rolecast-$1-$target.tar.gz" expected actual
  download "$version" SHA256SUMS || return 1
  expected=$(tr -d '*\r' <SHA256SUMS | awk -v file="$archive" '$2 == file { print $1 }')
  download "$version" "$archive" || fail "release $version has no $archive"
  actual=$(openssl dgst -sha256 -r "$archive") || fail "cannot compute the checksum of $archive"
  if [[ ${actual%% *} != "$expected" ]]; then
    fail "$archive does not have the checksum that SHA256SUMS gives for it"
  fi
  tar -xzf "$archive" || fail "cannot unpack $archive"
}

# Prints a mark for each place that asks for another version, and fails if there is none. Every other fault
# of a policy is for the check to report.
refusals_of() {
  local program=$1 report
  report=$(cd "$checkout" && "$program" check --all --format github 2>/dev/null) || true
  grep '^::error [^:]*title=rolecast%3A version::' <<<"$report"
}

target=$(platform) || fail "there is no binary for $RUNNER_OS on $RUNNER_ARCH"
checkout=$PWD
downloads="$RUNNER_TEMP/rolecast"
mkdir -p "$downloads"
cd "$downloads"

if [[ -n $VERSION ]]; then
  exact='^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$'
  [[ $VERSION =~ $exact ]] || fail "the input 'version' takes one version, such as 0.2.0; a range belongs in the policy's 'requires'"
  versions=${VERSION#v}
else
  versions=$(candidates) || fail "cannot list the releases; the input 'source' has to name a repository that anyone can read"
fi

refused=""
for version in $versions; do
  unpack "$version" || continue
  folder="rolecast-$version-$target"
  if [[ -n $VERSION ]] || ! refusals=$(refusals_of "$PWD/$folder/rolecast"); then
    echo "$downloads/$folder" >>"$GITHUB_PATH"
    echo "version=$version" >>"$GITHUB_OUTPUT"
    echo "Installed Rolecast $version"
    exit 0
  fi
  refused="$refused $version"
done

if [[ -z $refused ]]; then
  fail "found no release ${VERSION:+$VERSION }to install"
fi
echo "$refusals"
fail "the policies allow none of the releases:$refused"
