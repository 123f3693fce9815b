#!/bin/sh
# Installs the system packages that are missing for the named purposes: build, run, python, test, roots.
set -eu

missing=""
# need PACKAGE CHECK...: notes the Debian package unless the check succeeds.
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}
has() {
    for name in "$@"; do command -v "$name" && return; done
    return 1
}

for purpose in "$@"; do
    case $purpose in
    build)
        need build-essential has cc
        need ca-certificates test -d /etc/ssl/certs
        ;;
    run)
        need chromium has chromium chromium-browser google-chrome google-chrome-stable "${SLEUTH_BROWSER__PATH:-chromium}"
        need bubblewrap has bwrap
        need tesseract-ocr has tesseract
        need ffmpeg has ffmpeg
        need python3-pip sh -c 'command -v uv || python3 -m pip --version'
        need fonts-dejavu-core sh -c 'ls /usr/share/fonts/*/* | grep -q .'
        ;;
    python)
        need python3-pip python3 -m pip --version
        need python3-venv python3 -c 'import ensurepip'
        ;;
    test)
        need tesseract-ocr-rus sh -c 'tesseract --list-langs | grep -qx rus'
        need curl has curl
        need openssl has openssl
        need espeak-ng has espeak-ng
        need fonts-dejavu-core test -d /usr/share/fonts/truetype/dejavu
        ;;
    roots)
        need debootstrap has debootstrap
        need iproute2 has ip
        ;;
    *)
        echo "usage: $0 [build] [run] [python] [test] [roots]" >&2
        exit 2
        ;;
    esac
done

[ -n "$missing" ] || exit 0
if ! has apt-get >/dev/null; then
    echo "These are missing (by their Debian names):$missing" >&2
    echo "Install them with your package manager, then run this again." >&2
    # Elsewhere than Linux there is no bubblewrap to install, and `sleuth doctor` names the rest.
    [ "$(uname)" != Linux ]
    exit
fi
echo "Installing:$missing" >&2
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
$as_root apt-get update -qq
# shellcheck disable=SC2086 # a list of words
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
