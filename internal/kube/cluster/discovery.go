package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/problem"
)

// ErrNotServed marks a kind that the cluster does not have, which may only mean that its CRD is yet to come.
var ErrNotServed = errors.New("the cluster does not serve")

// Discovery knows which kinds a cluster serves, and their schemas. It asks about each only once.
type Discovery struct {
	server *connection
	groups *discovery.DiscoveryClient
	// warnings may be nil.
	warnings rest.WarningHandlerWithContext

	groupVersions Memo[string, []Resource]
	schemas       Memo[Resource, typed.ParseableType]
	replicasPaths Memo[Resource, []string]
	everything    Memo[struct{}, Catalog]
}

// Catalog is every resource that can be listed and patched, at its preferred version.
type Catalog struct {
	Resources []Resource
	// Unreachable names the API groups that did not answer.
	Unreachable []string
}

// Resolve finds the resource for a kind. It asks about that kind's API group alone.
func (d *Discovery) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	if r, ok := StableKind(gvk); ok {
		return r, nil
	}
	served, err := d.resourcesIn(ctx, gvk.GroupVersion())
	if err != nil {
		return Resource{}, err
	}
	var kinds []string
	for _, r := range served {
		if r.Kind == gvk.Kind {
			return r, nil
		}
		kinds = append(kinds, r.Kind)
	}
	remedy := cmp.Or(problem.DidYouMean(gvk.Kind, kinds), "; check apiVersion and kind")
	return Resource{}, problem.New(problem.NotFound, "%w kind %s in %s%s", ErrNotServed, gvk.Kind, gvk.GroupVersion(), remedy)
}

// ResolveName finds a resource by a name as kubectl takes it: deploy, Deployment, widgets.example.com, widgets.v1.example.com.
// It asks about all API groups only where the name is no common built-in one, and gives no whole group that has it.
//
// While a group that may have the name is down, nobody can say that the cluster lacks it. That is retried like any passing fault.
func (d *Discovery) ResolveName(ctx context.Context, name string) (r Resource, err error) {
	if r, ok := ResolveStable(name); ok {
		return r, nil
	}
	for attempt := range Attempts(ctx, 0) {
		if attempt > 0 {
			d.everything.forget()
		}
		r, err = d.lookUpName(ctx, name)
		if _, isDown := errors.AsType[groupsDown](err); !isDown {
			break
		}
		if attempt == 0 && d.warnings != nil {
			d.warnings.HandleWarningHeaderWithContext(ctx, persistentWarning, "", err.Error()+"; trying again until the timeout")
		}
	}
	return r, err
}

// persistentWarning is the code of the server's own warnings, beside which the client's are shown.
const persistentWarning = 299

// groupsDown is the error for a type name that no group which answers has. hint names a type that is spelt alike, or is empty.
type groupsDown struct {
	name, hint string
	groups     []string
}

func (e groupsDown) Error() string {
	return fmt.Sprintf("cannot find the resource type %q%s, and these APIs, which may have it, do not answer: %s", e.name, e.hint, strings.Join(e.groups, ", "))
}

func (d *Discovery) lookUpName(ctx context.Context, name string) (Resource, error) {
	wanted := parseTypeName(name)
	candidates, err := d.resourcesQualified(ctx, wanted.qualifier)
	if r, found := wanted.findIn(candidates); found || err != nil {
		return r, err
	}
	catalog, err := d.Catalog(ctx)
	if r, found := wanted.findByGroupPrefix(catalog.Resources); found || err != nil {
		return r, err
	}
	var names []string
	for _, r := range candidates {
		names = append(names, r.Resource, strings.ToLower(r.Kind))
	}
	hint := problem.DidYouMean(wanted.plain, names)
	down := slices.DeleteFunc(slices.Clone(catalog.Unreachable), func(groupVersion string) bool { return !strings.HasPrefix(groupVersion, wanted.qualifier) })
	if len(down) > 0 {
		return Resource{}, groupsDown{name: name, hint: hint, groups: down}
	}
	remedy := cmp.Or(hint, "; see kubectl api-resources")
	return Resource{}, problem.New(problem.NotFound, "%w a resource type %q%s", ErrNotServed, name, remedy)
}

// ResolveKind finds the resource for a kind, in the version that its API group prefers.
func (d *Discovery) ResolveKind(ctx context.Context, kind schema.GroupKind) (Resource, error) {
	served, err := d.resourcesQualified(ctx, kind.Group)
	if r, found := Offline(served).ByKind(kind); found || err != nil {
		return r, err
	}
	return Resource{}, problem.New(problem.NotFound, "%w kind %s", ErrNotServed, kind)
}

// Rediscover forgets what the cluster serves, so that a new CRD is seen.
func (d *Discovery) Rediscover() {
	d.groupVersions.forget()
	d.everything.forget()
}

func (d *Discovery) resourcesQualified(ctx context.Context, qualifier string) ([]Resource, error) {
	if qualifier == "" {
		catalog, err := d.Catalog(ctx)
		return catalog.Resources, err
	}
	var group metav1.APIGroup
	err := d.server.getJSON(ctx, &group, "/apis", qualifier)
	if apierrors.IsNotFound(err) {
		version, name, _ := strings.Cut(qualifier, ".")
		return d.resourcesIn(ctx, schema.GroupVersion{Group: name, Version: version})
	}
	if err != nil {
		return nil, fmt.Errorf("look up API group %s: %w", qualifier, err)
	}
	var all []Resource
	for _, version := range group.Versions {
		served, err := d.resourcesIn(ctx, schema.GroupVersion{Group: qualifier, Version: version.Version})
		if err != nil {
			return nil, err
		}
		all = append(all, served...)
	}
	return all, nil
}

func (d *Discovery) resourcesIn(ctx context.Context, gv schema.GroupVersion) ([]Resource, error) {
	return d.groupVersions.Get(gv.String(), func() ([]Resource, error) {
		var list metav1.APIResourceList
		if err := d.server.getJSON(ctx, &list, groupVersionPath(gv)); err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("look up API %s: %w", gv, err)
		}
		return resourcesOf(gv, list.APIResources, "get"), nil
	})
}

// Catalog asks about every API group. One that is down is named, and is no error.
func (d *Discovery) Catalog(ctx context.Context) (Catalog, error) {
	return d.everything.Get(struct{}{}, func() (catalog Catalog, err error) {
		var lists []*metav1.APIResourceList
		var groups []*metav1.APIGroup
		err = d.server.retry(ctx, func() (err error) {
			groups, lists, err = d.groups.ServerGroupsAndResourcesWithContext(ctx)
			if failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err); partly {
				for gv := range failed {
					catalog.Unreachable = append(catalog.Unreachable, gv.String())
				}
				return nil
			}
			return err
		})
		slices.Sort(catalog.Unreachable)
		catalog.Resources = preferred(groups, lists)
		return catalog, err
	})
}

// preferred keeps each resource once. The server lists groups, and their versions, by priority.
func preferred(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) []Resource {
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	var all []Resource
	seen := map[schema.GroupResource]bool{}
	for _, group := range groups {
		for _, version := range group.Versions {
			gv := schema.GroupVersion{Group: group.Name, Version: version.Version}
			for _, r := range resourcesOf(gv, byVersion[version.GroupVersion], "list", "patch") {
				if !seen[r.GroupResource()] {
					seen[r.GroupResource()] = true
					all = append(all, r)
				}
			}
		}
	}
	return all
}

func resourcesOf(gv schema.GroupVersion, served []metav1.APIResource, verbs ...string) []Resource {
	var all []Resource
	for _, r := range served {
		if strings.Contains(r.Name, "/") || !(discovery.SupportsAllVerbs{Verbs: verbs}).Match(gv.String(), &r) {
			continue
		}
		all = append(all, Resource{
			GroupVersionResource: gv.WithResource(r.Name),
			Kind:                 r.Kind,
			Namespaced:           r.Namespaced,
			HasStatus:            slices.ContainsFunc(served, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" }),
			shortNames:           strings.Join(r.ShortNames, ","),
			singular:             r.SingularName,
		})
	}
	return all
}
