package testcluster

import (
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

// WriteKubeconfig saves config's server, authority and credentials as a kubeconfig whose one context is "test".
func WriteKubeconfig(path string, config *rest.Config, namespace string) error {
	return WriteContexts(path, Context{Name: "test", Config: config, Namespace: namespace})
}
