package find

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// A warning names this many of the kinds that could not be read.
const namedKinds = 40

// Scan is Patched for a command with no file and no target: it looks through every kind, and warns of those that it cannot read.
func (f Finder) Scan(ctx context.Context, selection Selection, wanted []object.Identity) (matches []Match, warnings []string, err error) {
	catalog, err := f.Client.Discovery.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, all := &search{Finder: f}, f.kindsToScan(catalog.Resources, selection, wanted)
	f.Client.Each(len(all), func(i int) { all[i] = s.listPatched(cluster.RetryBriefly(ctx), all[i], wanted) })
	matches = slices.DeleteFunc(slices.Clone(all), func(m Match) bool { return m.Err != nil })
	switch {
	case len(matches) == 0 && len(all) > 0:
		return nil, nil, fmt.Errorf("cannot list any kind; name the targets instead: %w", all[0].Err)
	case ctx.Err() != nil:
		return matches, nil, ctx.Err()
	}
	return f.withoutNearNames(matches, wanted), describeUnread(catalog.Unreachable, all), nil
}

// kindsToScan returns a match, yet to be listed, for each kind that a scan covers.
// Cluster-scoped kinds count under -A, and also when a patch is wanted by name, since all of that patch is meant.
// A namespace selector leaves them out.
func (f Finder) kindsToScan(served []cluster.Resource, selection Selection, wanted []object.Identity) []Match {
	q := newQuery(&manifest.Patch{}, argument{}, &selection)
	takesClusterScoped := (q.spansNamespaces || len(wanted) > 0) && q.NamespaceSelector == ""
	var matches []Match
	for _, r := range served {
		if r.Kind != "Event" && (r.Namespaced || takesClusterScoped) {
			matches = append(matches, q.in(r, f.Namespace))
		}
	}
	return matches
}

func describeUnread(unreachable []string, matches []Match) []string {
	var warnings, forbidden []string
	for _, m := range matches {
		if apierrors.IsForbidden(m.Err) {
			forbidden = append(forbidden, m.Resource.Name())
		} else if m.Err != nil && !errors.Is(m.Err, errBadFieldSelector) {
			warnings = append(warnings, fmt.Sprintf("could not read %s: %v", m.Resource.Name(), m.Err))
		}
	}
	if len(forbidden) > namedKinds {
		forbidden = append(forbidden[:namedKinds], fmt.Sprintf("and %d more", len(forbidden)-namedKinds))
	}
	if len(forbidden) > 0 {
		warnings = append(warnings, "could not read these kinds, for lack of permission: "+strings.Join(forbidden, ", "))
	}
	if len(unreachable) > 0 {
		warnings = append(warnings, "could not read these APIs, which do not answer: "+strings.Join(unreachable, ", "))
	}
	return warnings
}
