#!/bin/sh
# Runs the pinned golangci-lint, and first installs it outside the checkout if need be.
set -eu

version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kpatch/golangci-lint-$version

if [ ! -x "$prefix/bin/golangci-lint" ]; then
	rm -rf "$prefix"
	if command -v micromamba >/dev/null; then
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "golangci-lint=$version"
	else
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
fi

# The linter's cache is keyed by content but holds absolute paths, so findings from another checkout would escape their nolint comments.
GOLANGCI_LINT_CACHE=${GOLANGCI_LINT_CACHE:-$prefix/cache/$(pwd -P | cksum | cut -d ' ' -f 1)}
export GOLANGCI_LINT_CACHE
exec "$prefix/bin/golangci-lint" "$@"
