#!/bin/sh
# Makes sure that Temporal and SeaweedFS are installed, and prints the paths of `temporal` and
# `weed`. With --find, nothing is installed.
set -eu

prefix=${SLEUTH_CACHE:-$HOME/.cache/sleuth}/cluster-servers
PATH=$prefix/bin:$PATH

find_programs() {
    temporal=$(command -v temporal) && weed=$(command -v weed) && printf '%s\n' "$temporal" "$weed"
}

find_programs && exit 0
if [ "${1:-}" != --find ]; then
    for installer in micromamba mamba conda; do
        command -v $installer >/dev/null || continue
        $installer create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
            'temporalio-cli>=1.7' 'seaweedfs>=4.18' >&2
        find_programs && exit 0
    done
fi
echo "error: a cluster needs Temporal's command line (with server 1.31 or later) and SeaweedFS" >&2
echo "hint: put \`temporal\` and \`weed\` on the PATH, or install micromamba (one file; see \"Micromamba" >&2
echo "      Installation\" in Mamba's documentation) and run $0" >&2
exit 1
