#!/bin/sh
# Packs BINARY into FOLDER: as a wheel, and as an archive with the licence, the manual and a checksum.
set -eu

if [ $# != 2 ]; then
    echo "usage: $0 BINARY FOLDER" >&2
    exit 2
fi
binary=$1
folder=$2
root=$(cd "$(dirname "$0")/.." && pwd)

version=$("$binary" --version)
name=sleuth-${version#sleuth }-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name" "$folder"
# The README installs by a pattern, which an older version would match too.
rm -f "$folder"/sleuth-*.tar.gz "$folder"/sleuth-*.tar.gz.sha256 "$folder"/sleuth_cli-*.whl
cp "$binary" "$stage/$name/sleuth"
cp -R "$root/LICENSE" "$root/README.md" "$root/docs" "$stage/$name"
chmod -R a+rX "$stage/$name"
tar --create --gzip --owner=0 --group=0 --file "$folder/$name.tar.gz" --directory "$stage" "$name"

checksum=$(command -v sha256sum || echo "shasum -a 256")
(cd "$folder" && $checksum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$folder/$name.tar.gz"

# maturin moves the file that it packs, so it gets the copy.
out=$(cd "$folder" && pwd)
cd "$root"
BINARY="$stage/$name/sleuth" CARGO="$root/deploy/prebuilt_cargo.py" \
    maturin build --target-dir "$stage/target" --out "$out"
