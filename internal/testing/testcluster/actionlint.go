package testcluster

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// actionlintRequiredEnv is separate from requiredEnv, since `make test` also runs on machines that have only Go.
const actionlintRequiredEnv = "KPATCH_TEST_ACTIONLINT_REQUIRED"

// ActionlintForTest returns the folder with actionlint, and the shellcheck that it runs, which it installs in the cache if need be.
// Without micromamba it skips the test, unless KPATCH_TEST_ACTIONLINT_REQUIRED is set.
func ActionlintForTest(t testing.TB) string {
	t.Helper()
	const version = "1.7.12"
	cache, err := cacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "actionlint-"+version)
	if !installed(dir) && !haveMicromamba() && os.Getenv(actionlintRequiredEnv) == "" {
		t.Skip("fetching actionlint needs micromamba on PATH")
	}
	err = installOnce(dir, func() error {
		out, err := condaInstaller(t.Context(), dir, "actionlint="+version, "shellcheck=0.11").CombinedOutput()
		if err != nil {
			return fmt.Errorf("installing actionlint with micromamba: %w\n%s", err, out)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "bin")
}
