package testcluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
)

func (c *Cluster) etcdURL() string { return "http://127.0.0.1:" + c.etcdPort }

func (c *Cluster) startEtcd(peerPort string) error {
	peer := "http://127.0.0.1:" + peerPort
	return c.launch("etcd",
		"--data-dir=etcd",
		"--unsafe-no-fsync",
		"--listen-client-urls="+c.etcdURL(),
		"--advertise-client-urls="+c.etcdURL(),
		"--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer,
		"--initial-cluster=default="+peer,
		"--heartbeat-interval=20", // The only member still waits for an election.
		"--election-timeout=100",
	)
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	policyFlags, err := c.mutatingPolicyFlags(ctx)
	if err != nil {
		return err
	}
	err = c.launch(apiServer, append(policyFlags,
		"--etcd-servers="+c.etcdURL(),
		"--secure-port="+c.apiPort,
		"--tls-cert-file="+certFile,
		"--tls-private-key-file="+keyFile,
		"--token-auth-file="+tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer="+c.Config.Host,
		"--service-account-key-file="+signingKeyFile,
		"--service-account-signing-key-file="+signingKeyFile,
		"--allow-privileged",
		// These keep every address that the server listens on or dials on loopback.
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=127.96.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
	)...)
	if err != nil {
		return err
	}
	return c.await(ctx, "the API server", func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// mutatingPolicyFlags turns MutatingAdmissionPolicy on in the releases that have it as a beta. Older ones refuse the flags.
func (c *Cluster) mutatingPolicyFlags(ctx context.Context) ([]string, error) {
	printed, err := exec.CommandContext(ctx, filepath.Join(c.BinDir, apiServer), "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("asking %s for its version: %w", apiServer, err)
	}
	if release := string(printed); !strings.Contains(release, "v1.34.") && !strings.Contains(release, "v1.35.") {
		return nil, nil
	}
	return []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}, nil
}

// startControllers starts the scheduler, and every controller but the named ones.
func (c *Cluster) startControllers(without ...string) error {
	// Nodes change only when a test changes them. The stand-in's send no heartbeats, and a busy machine delays a real one's.
	without = append(without, "node-lifecycle-controller", "ttl-controller")
	launch := func(name string, args ...string) error {
		return c.launch(name, append(args, "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false",
			"--kube-api-qps=2000", "--kube-api-burst=4000")...)
	}
	return errors.Join(
		launch("kube-scheduler"),
		launch(controllerManager,
			"--controllers=*,-"+strings.Join(without, ",-"),
			"--root-ca-file="+certFile,
			"--service-account-private-key-file="+signingKeyFile,
			"--flex-volume-plugin-dir="+c.path("volume-plugins"),
		),
	)
}
