package testcluster

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// helmRequiredEnv is separate from requiredEnv, since `make test` also runs on machines that have only Go.
const helmRequiredEnv = "KPATCH_TEST_HELM_REQUIRED"

// HelmForTest returns the path of a release of Helm, which it installs in the cache if need be.
// Without micromamba it skips the test, unless KPATCH_TEST_HELM_REQUIRED is set.
func HelmForTest(t testing.TB, version string) string {
	t.Helper()
	cache, err := cacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "helm-"+version)
	if !installed(dir) && !haveMicromamba() && os.Getenv(helmRequiredEnv) == "" {
		t.Skip("fetching Helm needs micromamba on PATH")
	}
	err = installOnce(dir, func() error {
		out, err := condaInstaller(t.Context(), dir, "kubernetes-helm="+version).CombinedOutput()
		if err != nil {
			return fmt.Errorf("installing Helm %s with micromamba: %w\n%s", version, err, out)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "bin", "helm")
}
