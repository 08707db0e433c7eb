// Package realnode has the parts of a real Kubernetes node: its programs, their settings, a registry,
// and the namespaces that keep them from the host. Package testcluster starts them.
package realnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Programs is a folder that holds everything a node needs besides Kubernetes itself.
type Programs struct{ Dir string }

// Busybox is the static program that every image but CoreDNS consists of.
func (p Programs) Busybox() string { return filepath.Join(p.Bin(), "busybox") }

// Bin holds containerd, its shim, runc and busybox.
func (p Programs) Bin() string { return filepath.Join(p.Dir, "bin") }

func (p Programs) plugins() string { return filepath.Join(p.Dir, "debian", "usr", "lib", "cni") }
func (p Programs) coreDNS() string { return filepath.Join(p.Dir, "conda", "bin", "coredns") }

// Install fills the folder. Debian's packages are only unpacked there, so the host gains no package and no service.
func (p Programs) Install(ctx context.Context, progress io.Writer) error {
	downloads := filepath.Join(p.Dir, "downloads")
	if err := os.MkdirAll(filepath.Join(downloads, "lists", "partial"), 0o755); err != nil {
		return err
	}
	run := func(args ...string) error {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = downloads, progress, progress
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", cmd, err)
		}
		return nil
	}
	apt := func(args ...string) error {
		return run(slices.Concat([]string{"apt-get", "-qq", "-o", "APT::Sandbox::User=root",
			"-o", "Dir::State::Lists=" + filepath.Join(downloads, "lists"), "-o", "Dir::Cache=" + downloads}, args)...)
	}
	// An update fails if any of the host's sources does, which matters only if the download then fails too.
	updateErr := apt("update")
	if err := apt("download", "containerd", "runc", "containernetworking-plugins", "busybox-static"); err != nil {
		return errors.Join(updateErr, err)
	}
	packages, err := filepath.Glob(filepath.Join(downloads, "*.deb"))
	if err != nil {
		return err
	}
	for _, file := range packages {
		if err := run("dpkg-deb", "--extract", file, filepath.Join(p.Dir, "debian")); err != nil {
			return err
		}
	}
	if err := run("micromamba", "create", "--yes", "--quiet", "--prefix", filepath.Join(p.Dir, "conda"),
		"--override-channels", "--channel", "conda-forge", "coredns"); err != nil {
		return err
	}
	return errors.Join(p.link(), os.RemoveAll(downloads))
}

// link gathers the programs in one folder, since Debian's releases disagree on where they belong.
func (p Programs) link() error {
	if err := os.Mkdir(p.Bin(), 0o755); err != nil {
		return err
	}
	for _, name := range []string{"containerd", "containerd-shim-runc-v2", "runc", "busybox"} {
		found := ""
		for _, dir := range []string{"usr/bin", "usr/sbin", "bin"} {
			if path, err := exec.LookPath(filepath.Join(p.Dir, "debian", dir, name)); err == nil {
				found = path
			}
		}
		if found == "" {
			return fmt.Errorf("none of the packages holds %s", name)
		}
		if err := os.Symlink(found, filepath.Join(p.Bin(), name)); err != nil {
			return err
		}
	}
	return nil
}
