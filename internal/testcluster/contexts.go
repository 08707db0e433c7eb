package testcluster

import (
	"context"
	"io"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A Context is one entry of a kubeconfig.
type Context struct {
	Name      string
	Config    *rest.Config
	Namespace string
}

// WriteContexts saves a kubeconfig with the server, authority and credentials of each context. The first is the current one.
func WriteContexts(path string, contexts ...Context) error {
	kubeconfig := clientcmdapi.NewConfig()
	kubeconfig.CurrentContext = contexts[0].Name
	for _, c := range contexts {
		kubeconfig.Clusters[c.Name] = &clientcmdapi.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}
		kubeconfig.AuthInfos[c.Name] = &clientcmdapi.AuthInfo{Token: c.Config.BearerToken, Exec: c.Config.ExecProvider}
		kubeconfig.Contexts[c.Name] = &clientcmdapi.Context{Cluster: c.Name, AuthInfo: c.Name, Namespace: c.Namespace}
	}
	return clientcmd.WriteToFile(*kubeconfig, path)
}

// StartOtherRelease is Start on another version of Kubernetes: 1.30, or 1.34 if 1.30 is the chosen one.
// Under `make test` it fetches that version if micromamba is at hand. If the version is not to be had, it is Start.
func StartOtherRelease(ctx context.Context, progress io.Writer) (*Cluster, error) {
	minor := "1.30"
	if os.Getenv(versionEnv) == minor {
		minor = "1.34"
	}
	other, err := releaseOf(minor)
	if err != nil {
		return nil, err
	}
	if !installed(other.dir) && (os.Getenv(requiredEnv) == "" || !haveMicromamba()) {
		return Start(ctx)
	}
	if err := installOnce(other.dir, func() error { return other.install(ctx, progress) }); err != nil {
		return nil, err
	}
	return startFrom(ctx, other.bin(), (*Cluster).startStandIn)
}
