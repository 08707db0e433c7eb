package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/testing/testcluster/kubelet"
	"kpatch.io/kpatch/internal/testing/testcluster/realnode"
)

func nodePrograms() (realnode.Programs, error) {
	cache, err := cacheDir()
	return realnode.Programs{Dir: filepath.Join(cache, "node")}, err
}

// IsolateForRealNode installs what a real node needs, and goes on in namespaces of its own, which have no network.
// Call it before the program has done anything, because the program starts anew: see realnode.Isolate.
func IsolateForRealNode(ctx context.Context, progress io.Writer) error {
	for _, name := range []string{"apt-get", "dpkg-deb", "micromamba"} {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("the real node is made of Debian's and conda-forge's packages: %w", err)
		}
	}
	bin, err := Fetch(ctx, progress)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(filepath.Join(bin, "kubelet")); err != nil {
		return fmt.Errorf("the real node needs a kubelet, which %s=1.34 and 1.30 have: %w", versionEnv, err)
	}
	programs, err := nodePrograms()
	if err != nil {
		return err
	}
	err = installOnce(programs.Dir, func() error {
		_, _ = fmt.Fprintf(progress, "Installing the real node's programs in %s, once\n", programs.Dir)
		return programs.Install(ctx, progress)
	})
	if err != nil {
		return fmt.Errorf("installing the real node: %w", err)
	}
	return realnode.Isolate(programs)
}

// StartWithRealNode is Start with one Node that runs containers. It works once in a program, after IsolateForRealNode.
func StartWithRealNode(ctx context.Context) (*Cluster, error) {
	if err := realnode.CheckIsolated(); err != nil {
		return nil, err
	}
	return start(ctx, (*Cluster).startRealNode)
}

func (c *Cluster) startRealNode(ctx context.Context) error {
	if err := c.startControllers(); err != nil {
		return err
	}
	programs, err := nodePrograms()
	if err != nil {
		return err
	}
	registry, err := realnode.StartRegistry(programs)
	if err != nil {
		return err
	}
	c.nodeBinDir, c.stopNodes = programs.Bin(), registry.Close
	args, err := programs.Configure(c.path("node"), c.Kubeconfig, registry)
	if err != nil {
		return err
	}
	env := []string{"PATH=" + c.SearchPath()}
	if err := c.launchFrom(programs.Bin(), "containerd", env, args.Containerd); err != nil {
		return err
	}
	if err := c.await(ctx, "containerd", realnode.RuntimeListens); err != nil {
		return err
	}
	if err := c.launchFrom(c.BinDir, "kubelet", env, args.Kubelet); err != nil {
		return err
	}
	if err := c.await(ctx, "the real node", c.realNodeReady); err != nil {
		return err
	}
	return kubelet.Untaint(ctx, c.Client.CoreV1().Nodes(), realnode.Name)
}

func (c *Cluster) realNodeReady(ctx context.Context) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, realnode.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	switch {
	case i < 0:
		return errors.New("it has no Ready condition")
	case node.Status.Conditions[i].Status != corev1.ConditionTrue:
		return errors.New(node.Status.Conditions[i].Message)
	default:
		return nil
	}
}
