package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // For kubeconfigs with an auth-provider, such as OIDC.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/run"
)

// connection is kubectl's connection flags.
type connection struct{ *genericclioptions.ConfigFlags }

func newConnection() *connection {
	// ConfigFlags would fall back on localhost:8080, even inside a cluster once a flag such as --as is given.
	clientcmd.ClusterDefaults.Server = ""
	return &connection{genericclioptions.NewConfigFlags(true)}
}

func (c *connection) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	c.AddFlags(flags)
	// kpatch caches nothing, but takes a command line that was written for kubectl.
	flags.Lookup("cache-dir").Hidden = true
	for name, usage := range map[string]string{
		"namespace":  "The `NAMESPACE` of targets that name none",
		"context":    "The `CONTEXT` of the kubeconfig to use",
		"kubeconfig": "The kubeconfig `FILE` to use",
	} {
		flags.Lookup(name).Usage = usage
		putInGroup(flags.Lookup(name), connectionGroup)
	}
	c.addCompletions(root)
}

// check finds the bad values that client-go would report only as a broken configuration, or not at all.
func (c *connection) check() error {
	var faults []error
	if _, err := clientcmd.ParseTimeout(*c.Timeout); err != nil {
		faults = append(faults, problem.New(problem.Invalid, "bad --request-timeout %q: write a duration such as 30s", *c.Timeout))
	}
	if len(rest.IsValidPathSegmentName(*c.Namespace)) > 0 {
		faults = append(faults, problem.New(problem.Invalid, "bad --namespace %q: write the name of a namespace", *c.Namespace))
	}
	return errors.Join(faults...)
}

// connect prepares a client and sends nothing. adjust sees the configuration first.
func (c *connection) connect(adjust func(*rest.Config)) (run.Connection, error) {
	config, err := c.restConfig()
	if err != nil {
		return run.Connection{}, err
	}
	loader := c.ToRawKubeConfigLoader()
	namespace, _, namespaceErr := loader.Namespace()
	kubeconfig, kubeconfigErr := loader.RawConfig()
	if err := cmp.Or(namespaceErr, kubeconfigErr); err != nil {
		return run.Connection{}, unusable(err)
	}
	adjust(config)
	client, err := cluster.New(config)
	return run.Connection{Client: client, Context: cmp.Or(*c.Context, kubeconfig.CurrentContext), Namespace: namespace}, err
}

func (c *connection) restConfig() (*rest.Config, error) {
	config, err := c.ToRESTConfig()
	if err != nil {
		return nil, unusable(err)
	}
	config.UserAgent = "kpatch/" + strings.Trim(buildVersion(), "()")
	return config, c.completeInCluster(config)
}

// completeInCluster adds what client-go drops from in-cluster credentials: --as must never be ignored.
func (c *connection) completeInCluster(config *rest.Config) (err error) {
	if config.Impersonate.UserName == "" {
		config.Impersonate = rest.ImpersonationConfig{
			UserName: *c.Impersonate, UID: *c.ImpersonateUID, Groups: *c.ImpersonateGroup, Extra: map[string][]string{},
		}
		for _, extra := range *c.ImpersonateUserExtra {
			key, value, _ := strings.Cut(extra, "=")
			config.Impersonate.Extra[key] = append(config.Impersonate.Extra[key], value)
		}
	}
	if config.Timeout == 0 {
		config.Timeout, err = clientcmd.ParseTimeout(*c.Timeout)
	}
	return err
}

func unusable(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return problem.New(problem.Cluster, "no cluster is configured: pass --kubeconfig, set KUBECONFIG, or choose a context with --context")
	}
	return problem.New(problem.Cluster, "cannot use the kubeconfig (check --kubeconfig and --context): %w", err)
}

// serverWarnings passes on the API server's Warning headers.
type serverWarnings struct{ run.Observer }

func (w serverWarnings) HandleWarningHeaderWithContext(_ context.Context, code int, _, text string) {
	const miscellaneousPersistentWarning = 299
	if code == miscellaneousPersistentWarning && text != "" {
		w.Warn(run.Warning{Text: text})
	}
}
