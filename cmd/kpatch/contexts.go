package main

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// stages turns the values of --contexts into the names of each stage's contexts. Without the flag there are none.
func (c *connection) stages(values []string) ([][]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	for _, flag := range [][2]string{{"context", *c.Context}, {"cluster", *c.ClusterName}, {"server", *c.APIServer}} {
		if flag[1] != "" {
			return nil, problem.New(problem.Invalid, "--%s names one cluster, and --contexts several; leave one of them out", flag[0])
		}
	}
	kubeconfig, err := c.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, unusable(err)
	}
	return expandStages(values, slices.Sorted(maps.Keys(kubeconfig.Contexts)))
}

// expandStages puts each context in the first stage that names it, and drops a stage that is left with none.
func expandStages(values, known []string) ([][]string, error) {
	var stages [][]string
	var errs []error
	taken := map[string]bool{}
	for _, value := range values {
		patterns := []string{value}
		if !slices.Contains(known, value) {
			patterns = strings.Split(value, ",")
		}
		var stage []string
		for _, pattern := range patterns {
			names, err := matchContexts(strings.TrimSpace(pattern), known)
			errs = append(errs, err)
			for _, name := range names {
				if !taken[name] {
					taken[name], stage = true, append(stage, name)
				}
			}
		}
		if len(stage) > 0 {
			stages = append(stages, stage)
		}
	}
	return stages, errors.Join(errs...)
}

func matchContexts(pattern string, known []string) ([]string, error) {
	const remedy = "; kubectl config get-contexts lists them"
	switch {
	case pattern == "":
		return nil, problem.New(problem.Invalid, "--contexts has an empty name; write contexts such as staging,prod-1 or 'prod-*'")
	case slices.Contains(known, pattern):
		return []string{pattern}, nil
	case !strings.ContainsAny(pattern, "*?["):
		return nil, problem.New(problem.Invalid, "--contexts: the kubeconfig has no context %q%s", pattern, cmp.Or(problem.DidYouMean(pattern, known), remedy))
	}
	var names []string
	for _, name := range known {
		matches, err := manifest.MatchesContext(pattern, name)
		if err != nil {
			return nil, problem.New(problem.Invalid, "--contexts: %q is not a pattern: a [ needs its ]", pattern)
		}
		if matches {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, problem.New(problem.Invalid, "--contexts: no context of the kubeconfig matches %q%s", pattern, remedy)
	}
	return names, nil
}

// configOf is what ConfigFlags would give with --context. It takes the kubeconfig as it has been read once,
// since a ConfigFlags for each of a hundred contexts would parse all of them a hundred times.
func (c *connection) configOf(context string) (config *rest.Config, namespace string, err error) {
	loader := c.ToRawKubeConfigLoader()
	kubeconfig, err := loader.RawConfig()
	if err != nil {
		return nil, "", unusable(err)
	}
	overrides := &clientcmd.ConfigOverrides{
		Context: clientcmdapi.Context{AuthInfo: *c.AuthInfoName, Namespace: *c.Namespace},
		AuthInfo: clientcmdapi.AuthInfo{
			Token: *c.BearerToken, ClientCertificate: *c.CertFile, ClientKey: *c.KeyFile,
			Impersonate: *c.Impersonate, ImpersonateUID: *c.ImpersonateUID, ImpersonateGroups: *c.ImpersonateGroup,
			ImpersonateUserExtra: c.impersonatedExtras(),
		},
		ClusterInfo: clientcmdapi.Cluster{
			CertificateAuthority: *c.CAFile, TLSServerName: *c.TLSServerName,
			InsecureSkipTLSVerify: *c.Insecure, DisableCompression: *c.DisableCompression,
		},
		Timeout: *c.Timeout,
	}
	chosen := clientcmd.NewNonInteractiveClientConfig(kubeconfig, context, overrides, loader.ConfigAccess())
	config, configErr := chosen.ClientConfig()
	namespace, _, namespaceErr := chosen.Namespace()
	if err := cmp.Or(configErr, namespaceErr); err != nil {
		return nil, "", problem.New(problem.Cluster, "cannot use its entry in the kubeconfig: %w", err)
	}
	return config, namespace, nil
}

// contextNames returns the context that the flags choose, and all those of the kubeconfig. A kubeconfig that cannot be read has none.
// Under --cluster or --server the current context says nothing of where the run goes, and render has only the user's word for that.
func (r *runner) contextNames() (current string, all []string) {
	c := r.connection
	if r.cmd.Name() == renderName {
		return *c.Context, nil
	}
	kubeconfig, _ := c.ToRawKubeConfigLoader().RawConfig()
	if *c.ClusterName == "" && *c.APIServer == "" {
		current = kubeconfig.CurrentContext
	}
	return cmp.Or(*c.Context, current), slices.Sorted(maps.Keys(kubeconfig.Contexts))
}
