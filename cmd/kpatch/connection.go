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
	"k8s.io/client-go/transport"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// connection is kubectl's connection flags.
type connection struct {
	*genericclioptions.ConfigFlags
	terminal terminal
}

func newConnection() *connection {
	// ConfigFlags would fall back on localhost:8080, even inside a cluster once a flag such as --as is given.
	clientcmd.ClusterDefaults.Server = ""
	return &connection{genericclioptions.NewConfigFlags(true), newTerminal()}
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

// connect prepares a client for a context, or with "" for the one that the flags choose, and sends nothing.
// adjust sees the configuration first.
func (c *connection) connect(context string, adjust func(*rest.Config)) (connected fleet.Connection, err error) {
	var config *rest.Config
	if context == "" {
		config, connected.Namespace, err = c.currentConfig()
	} else {
		config, connected.Namespace, err = c.configOf(context)
	}
	if err != nil {
		return fleet.Connection{}, err
	}
	kubeconfig, err := c.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return fleet.Connection{}, unusable(err)
	}
	connected.Context = cmp.Or(context, *c.Context, kubeconfig.CurrentContext)
	config.UserAgent = "kpatch/" + strings.Trim(buildVersion(), "()")
	adjust(config)
	var wrappers []transport.WrapperFunc
	if context != "" && mayPrompt(config) {
		config.Wrap(aroundWire)
		wrappers = append(wrappers, c.terminal.aroundPlugin)
	}
	connected.Client, err = cluster.New(config, wrappers...)
	return connected, err
}

func (c *connection) currentConfig() (config *rest.Config, namespace string, err error) {
	config, configErr := c.ToRESTConfig()
	namespace, _, namespaceErr := c.ToRawKubeConfigLoader().Namespace()
	if err := cmp.Or(configErr, namespaceErr); err != nil {
		return nil, "", unusable(err)
	}
	return config, namespace, c.completeInCluster(config)
}

// completeInCluster adds what client-go drops from in-cluster credentials: --as must never be ignored.
func (c *connection) completeInCluster(config *rest.Config) (err error) {
	if config.Impersonate.UserName == "" {
		config.Impersonate = rest.ImpersonationConfig{
			UserName: *c.Impersonate, UID: *c.ImpersonateUID, Groups: *c.ImpersonateGroup, Extra: c.impersonatedExtras(),
		}
	}
	if config.Timeout == 0 {
		config.Timeout, err = clientcmd.ParseTimeout(*c.Timeout)
	}
	return err
}

func (c *connection) impersonatedExtras() map[string][]string {
	extras := map[string][]string{}
	for _, extra := range *c.ImpersonateUserExtra {
		key, value, _ := strings.Cut(extra, "=")
		extras[key] = append(extras[key], value)
	}
	return extras
}

func unusable(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return problem.New(problem.Cluster, "no cluster is configured: pass --kubeconfig, set KUBECONFIG, or choose a context with --context")
	}
	return problem.New(problem.Cluster, "cannot use the kubeconfig (check --kubeconfig and --context): %w", err)
}

// serverWarnings passes on the API server's Warning headers.
type serverWarnings struct {
	fleet.Observer
	context string
}

func (w serverWarnings) HandleWarningHeaderWithContext(_ context.Context, code int, _, text string) {
	const miscellaneousPersistentWarning = 299
	if code == miscellaneousPersistentWarning && text != "" {
		w.Warn(fleet.Warning{Context: w.context, Text: text})
	}
}
