package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
)

// completionTime bounds how long the Tab key may keep a shell waiting.
const completionTime = 3 * time.Second

func dryRunModes() []string { return []string{"server", "client", "none"} }

// addValueCompletion completes the value of one of kpatch's own flags. Only those that take a file offer files.
func (c *connection) addValueCompletion(cmd *cobra.Command, flag *pflag.Flag) {
	var words []string
	directive := cobra.ShellCompDirectiveNoFileComp
	switch flag.Name {
	case "filename", "patch-file", "rules", "base", "save":
		words, directive = []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
	case "output-dir":
		directive = cobra.ShellCompDirectiveFilterDirs
	case "manager":
		words = object.HandEditors
	case "output":
		words = []string{"json", "yaml", "name", "markdown"}
	case "type":
		words = []string{"strategic", "merge", "json"}
	case "subresource":
		words = []string{"status", "scale", "resize"}
	case "dry-run":
		words = dryRunModes()
	case "for", "fail-on":
		words, directive = []string{"condition=", "jsonpath=", "cel="}, directive|cobra.ShellCompDirectiveNoSpace
		if flag.Name == "for" && cmd.Name() == "wait" {
			words = append(words, "create", "delete")
		}
	}
	complete := cobra.FixedCompletions(words, directive)
	if flag.Name == "contexts" {
		complete = c.completeContexts
	}
	// It fails only for a flag that does not exist or has a completion already.
	_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
}

// completeContexts completes the last name of a list.
func (c *connection) completeContexts(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	candidates := c.valuesOf(cmd.Context(), "context")
	for i, name := range candidates {
		candidates[i] = typed[:strings.LastIndex(typed, ",")+1] + name
	}
	return startingWith(typed, candidates), cobra.ShellCompDirectiveNoFileComp
}

func (c *connection) addCompletions(root *cobra.Command) {
	for _, flag := range []string{"namespace", "context", "cluster", "user"} {
		_ = root.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return startingWith(typed, c.valuesOf(cmd.Context(), flag)), cobra.ShellCompDirectiveNoFileComp
		})
	}
}

func (c *connection) valuesOf(ctx context.Context, flag string) []string {
	if flag == "namespace" {
		return c.ask(ctx, namesOf("namespaces"))
	}
	kubeconfig, _ := c.ToRawKubeConfigLoader().RawConfig()
	switch flag {
	case "cluster":
		return slices.Sorted(maps.Keys(kubeconfig.Clusters))
	case "user":
		return slices.Sorted(maps.Keys(kubeconfig.AuthInfos))
	}
	return slices.Sorted(maps.Keys(kubeconfig.Contexts))
}

// completeTargets follows both of kubectl's spellings: deploy/web, and deploy web api.
func (c *connection) completeTargets(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var candidates []string
	directive := cobra.ShellCompDirectiveNoFileComp
	kind, _, hasSlash := strings.Cut(typed, "/")
	switch {
	case hasSlash:
		for _, name := range c.ask(cmd.Context(), namesOf(kind)) {
			candidates = append(candidates, kind+"/"+name)
		}
	case len(args) == 0:
		candidates = c.ask(cmd.Context(), servedKinds)
	case strings.Contains(args[0], "/"):
		for _, kind := range c.ask(cmd.Context(), servedKinds) {
			candidates = append(candidates, kind+"/")
		}
		directive |= cobra.ShellCompDirectiveNoSpace
	default:
		candidates = c.ask(cmd.Context(), namesOf(args[0]))
	}
	return slices.DeleteFunc(startingWith(typed, candidates), func(candidate string) bool { return slices.Contains(args, candidate) }), directive
}

// question asks the cluster for candidates. A completion has nowhere to show an error, so one that fails has none.
type question func(context.Context, fleet.Connection) []string

func (c *connection) ask(ctx context.Context, about question) []string {
	connected, err := c.connect("", func(config *rest.Config) {
		config.WarningHandlerWithContext = rest.NoWarnings{}
		denyStdin(config, "completing a command line")
	})
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTime)
	defer cancel()
	return slices.Sorted(slices.Values(about(ctx, connected)))
}

func servedKinds(ctx context.Context, connected fleet.Connection) (names []string) {
	catalog, _ := connected.Client.Discovery.Catalog(ctx)
	for _, resource := range catalog.Resources {
		names = append(names, resource.Name())
	}
	return names
}

func namesOf(kind string) question {
	return func(ctx context.Context, connected fleet.Connection) (names []string) {
		resource, err := connected.Client.Discovery.ResolveName(ctx, kind)
		if err != nil {
			return nil
		}
		objects, _ := connected.Client.ListMetadata(ctx, resource, connected.Namespace, "", func(*unstructured.Unstructured) bool { return true })
		for _, obj := range objects {
			names = append(names, obj.GetName())
		}
		return names
	}
}

// startingWith also drops a name with a control character, which RBAC kinds allow and a shell would print.
func startingWith(typed string, candidates []string) []string {
	return slices.DeleteFunc(candidates, func(candidate string) bool {
		return !strings.HasPrefix(candidate, typed) || strings.ContainsFunc(candidate, unicode.IsControl)
	})
}
