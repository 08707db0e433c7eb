package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/testing/testcluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// A site is a context with a namespace of its own. It reaches its cluster without kubectl, which costs more than most of these tests.
type site struct {
	testcluster.Context
	t       testing.TB
	cluster *testcluster.Cluster
	dynamic dynamic.Interface
}

func newSite(t testing.TB, name string, cluster *testcluster.Cluster) *site {
	t.Helper()
	namespace, err := cluster.NewNamespace(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, cluster.DeleteWorkloads(context.Background(), namespace)) })
	client, err := dynamic.NewForConfig(cluster.Config)
	check(t, err)
	return &site{testcluster.Context{Name: name, Config: cluster.Config, Namespace: namespace}, t, cluster, client}
}

// objects takes only kinds whose plural ends in a plain s.
func (s *site) objects(apiVersion, kind string) dynamic.ResourceInterface {
	version := schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion()
	resource := s.dynamic.Resource(version.WithResource(strings.ToLower(kind) + "s"))
	if kind == "CustomResourceDefinition" {
		return resource
	}
	return resource.Namespace(s.Namespace)
}

// tryApply writes one object as its owner does, with force.
func (s *site) tryApply(manager, manifest string) error {
	var obj unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &obj); err != nil {
		return err
	}
	_, err := s.objects(obj.GetAPIVersion(), obj.GetKind()).Apply(s.t.Context(), obj.GetName(), &obj, metav1.ApplyOptions{FieldManager: manager, Force: true})
	return err
}

func (s *site) apply(manager, manifest string) {
	s.t.Helper()
	check(s.t, s.tryApply(manager, manifest))
}

// snapshot returns the content and owners of the site's Deployments and ConfigMaps.
func (s *site) snapshot() string {
	s.t.Helper()
	var text strings.Builder
	for _, kind := range [][2]string{{"apps/v1", "Deployment"}, {"v1", "ConfigMap"}} {
		list, err := s.objects(kind[0], kind[1]).List(s.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
		check(s.t, err)
		for _, obj := range list.Items {
			one, err := snapshotOf(obj)
			check(s.t, err)
			text.WriteString(one)
		}
	}
	return text.String()
}

// proxied returns the same site behind a new fault proxy.
func (s *site) proxied(hook proxy.Hook) (*site, *proxy.Proxy) {
	s.t.Helper()
	p, err := proxy.Start(s.cluster.Config, hook)
	check(s.t, err)
	s.t.Cleanup(p.Close)
	other := *s
	other.Config = p.Config
	return &other, p
}

func snapshotsOf(sites ...*site) string {
	var text strings.Builder
	for _, s := range sites {
		text.WriteString("# " + s.Name + "\n" + s.snapshot())
	}
	return text.String()
}

// among returns the same sandbox with a kubeconfig that has a context for each site.
func (s *sandbox) among(sites ...*site) *sandbox {
	s.t.Helper()
	contexts := make([]testcluster.Context, len(sites))
	for i, one := range sites {
		contexts[i] = one.Context
	}
	other := s.via(shared.Config)
	i := slices.IndexFunc(other.env, func(variable string) bool { return strings.HasPrefix(variable, "KUBECONFIG=") })
	check(s.t, testcluster.WriteContexts(strings.TrimPrefix(other.env[i], "KUBECONFIG="), contexts...))
	return other
}

// nearAndFar returns the same sandbox with the contexts near and far, which each hold the manifest's objects as Helm's.
func (s *sandbox) nearAndFar(manifest string) (both *sandbox, near, far *site) {
	s.t.Helper()
	near, far = newSite(s.t, "near", shared.Cluster), newSite(s.t, "far", shared.Cluster)
	for _, one := range []*site{near, far} {
		check(s.t, sharedObjects().apply(s.t.Context(), one.Namespace, "helm", manifest))
	}
	return s.among(near, far), near, far
}

// expectResults compares the JSON results with lines of the form "CONTEXT STAGE.BATCH NAME ACTION".
func (o outcome) expectResults(t testing.TB, want ...string) outcome {
	t.Helper()
	var document struct {
		Results []struct {
			Context, Name, Action string
			Stage, Batch          int
		}
	}
	check(t, json.Unmarshal([]byte(o.stdout), &document))
	var got []string
	for _, r := range document.Results {
		got = append(got, fmt.Sprintf("%s %d.%d %s %s", r.Context, r.Stage, r.Batch, r.Name, r.Action))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("want the results\n%s\ngot\n%s\nfrom %s", strings.Join(want, "\n"), strings.Join(got, "\n"), o)
	}
	return o
}
