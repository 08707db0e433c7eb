package testcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// These are separate from requiredEnv, since `make test` also runs on machines that have only Go.
const (
	helmRequiredEnv       = "KPATCH_TEST_HELM_REQUIRED"
	actionlintRequiredEnv = "KPATCH_TEST_ACTIONLINT_REQUIRED"
)

// ErrNoMicromamba means that a program is not in the cache, and cannot be fetched.
var ErrNoMicromamba = errors.New("fetching it needs micromamba on PATH")

// HelmForTest returns the path of a release of Helm.
func HelmForTest(t testing.TB, version string) string {
	t.Helper()
	return programForTest(t, helmRequiredEnv, "helm", "kubernetes-helm", version)
}

// ActionlintForTest returns the paths of actionlint, and of the shellcheck for it to run.
func ActionlintForTest(t testing.TB) (actionlint, shellcheck string) {
	t.Helper()
	return programForTest(t, actionlintRequiredEnv, "actionlint", "actionlint", "1.7.12"), programForTest(t, actionlintRequiredEnv, "shellcheck", "shellcheck", "0.11.0")
}

// programForTest installs a program in the cache if need be. Without micromamba it skips the test, unless the variable requiredBy is set.
func programForTest(t testing.TB, requiredBy, name, condaPackage, version string) string {
	t.Helper()
	path, err := fetchProgram(t.Context(), name, condaPackage, version)
	if errors.Is(err, ErrNoMicromamba) && os.Getenv(requiredBy) == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// FetchYq returns the path of a release of yq, which it installs in the cache if need be.
func FetchYq(ctx context.Context, version string) (string, error) {
	return fetchProgram(ctx, "yq", "go-yq", version)
}

func fetchProgram(ctx context.Context, name, condaPackage, version string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name+"-"+version)
	if !installed(dir) && !haveMicromamba() {
		return "", fmt.Errorf("%s %s is not cached, and %w", name, version, ErrNoMicromamba)
	}
	return filepath.Join(dir, "bin", name), installOnce(dir, func() error {
		if out, err := condaInstaller(ctx, dir, condaPackage+"="+version).CombinedOutput(); err != nil {
			return fmt.Errorf("installing %s %s with micromamba: %w\n%s", name, version, err, out)
		}
		return nil
	})
}
