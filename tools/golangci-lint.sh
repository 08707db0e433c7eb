#!/bin/sh
# Runs the pinned golangci-lint, and first installs it outside the checkout if it is not on PATH.
set -eu

version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kpatch/golangci-lint-$version
PATH=$prefix/bin:$PATH

if [ "$(golangci-lint version --short 2>/dev/null)" != "$version" ]; then
	rm -rf "$prefix"
	if command -v micromamba >/dev/null; then
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "golangci-lint=$version"
	else
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
	hash -r
fi
exec golangci-lint "$@"
