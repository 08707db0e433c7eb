package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	binEnv      = "KPATCH_TEST_BIN"
	versionEnv  = "KPATCH_TEST_VERSION"
	requiredEnv = "KPATCH_TEST_REQUIRED"

	// sourceRelease is the version of k8s.io/kubernetes in tools/go.mod.
	sourceRelease = "1.37.2"
)

// ErrNotFetched means that the control plane's binaries are not in the cache.
var ErrNotFetched = errors.New("the test cluster's binaries are not cached: run `make test`, which fetches them")

// Skippable reports whether a test may skip on err. Under `make test` it never may.
func Skippable(err error) bool {
	return errors.Is(err, ErrNotFetched) && os.Getenv(requiredEnv) == ""
}

// A release is one Kubernetes version in the cache.
type release struct {
	version string
	dir     string
}

func (r release) bin() string { return filepath.Join(r.dir, "bin") }

// chooseRelease follows KPATCH_TEST_VERSION. Unset, that is 1.34, unless only Go is at hand.
func chooseRelease() (release, error) { return releaseOf(os.Getenv(versionEnv)) }

func releaseOf(minor string) (release, error) {
	cache, err := cacheDir()
	if err != nil {
		return release{}, err
	}
	at := func(version string) release {
		return release{version, filepath.Join(cache, "kubernetes-"+version)}
	}
	switch minor {
	case "":
		if usual := at("1.34.3"); installed(usual.dir) || haveMicromamba() {
			return usual, nil
		}
		return at(sourceRelease), nil
	case "1.30", "1.34":
		return at(minor + ".3"), nil
	case "1.37":
		return at(sourceRelease), nil
	default:
		return release{}, fmt.Errorf("%s=%q: use 1.30, 1.34 or 1.37, or name a folder of binaries in %s", versionEnv, minor, binEnv)
	}
}

func haveMicromamba() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil
}

// findBinaries returns the folder that holds etcd, the control plane and kubectl. It fetches nothing.
func findBinaries() (string, error) {
	if dir := os.Getenv(binEnv); dir != "" {
		return checkBinaries(dir)
	}
	r, err := chooseRelease()
	if err != nil {
		return "", err
	}
	if !installed(r.dir) {
		return "", ErrNotFetched
	}
	return r.bin(), nil
}

func checkBinaries(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return "", fmt.Errorf("%s must name a folder that holds %s: %w", binEnv, name, err)
		}
	}
	return dir, nil
}

// Fetch puts the binaries in the cache, unless they are at hand, and returns their folder.
func Fetch(ctx context.Context, progress io.Writer) (string, error) {
	if dir, err := findBinaries(); !errors.Is(err, ErrNotFetched) {
		return dir, err
	}
	r, err := chooseRelease()
	if err != nil {
		return "", err
	}
	return r.bin(), installOnce(r.dir, func() error { return r.install(ctx, progress) })
}

func (r release) install(ctx context.Context, progress io.Writer) error {
	cmd, err := r.installer(ctx)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(progress, "Installing Kubernetes %s in %s, once, with %s\n", r.version, r.dir, cmd.Args[0])
	cmd.Stdout, cmd.Stderr = progress, progress
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("installing Kubernetes %s: %w", r.version, err)
	}
	return nil
}

func (r release) installer(ctx context.Context) (*exec.Cmd, error) {
	if r.version == sourceRelease {
		return r.sourceBuild(ctx)
	}
	if !haveMicromamba() {
		return nil, fmt.Errorf("fetching Kubernetes %s needs micromamba on PATH; %s=1.37 needs only Go", r.version, versionEnv)
	}
	return condaInstaller(ctx, r.dir, "kubernetes-server="+r.version, "kubernetes-client="+r.version, "etcd"), nil
}

// condaInstaller returns the command that puts packages of conda-forge in dir.
func condaInstaller(ctx context.Context, dir string, packages ...string) *exec.Cmd {
	args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
	return exec.CommandContext(ctx, "micromamba", append(args, packages...)...)
}

// sourceBuild compiles every tool of the tools module. Without the stamp, kubectl cannot parse the server's version.
func (r release) sourceBuild(ctx context.Context) (*exec.Cmd, error) {
	root, err := ModuleRoot(ctx)
	if err != nil {
		return nil, err
	}
	const stamp = " -X k8s.io/component-base/version."
	parts := strings.Split(r.version, ".")
	ldflags := "-s -w" + stamp + "gitVersion=v" + r.version + stamp + "gitMajor=" + parts[0] + stamp + "gitMinor=" + parts[1]
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags", ldflags, "-o", r.bin()+"/", "tool")
	cmd.Dir = filepath.Join(root, "tools")
	return cmd, nil
}

// ModuleRoot returns the top of the checkout that holds the working directory.
func ModuleRoot(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout with `go list -m`: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}
