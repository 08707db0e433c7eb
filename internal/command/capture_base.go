package command

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/between"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/render"
)

// This file is capture --base, which compares manifests with a cluster or with other manifests.

// differences finds how the cluster, or the manifests of -f, differ from those of --base.
func (o CaptureOptions) differences(ctx context.Context, env fleet.Env) ([]captured, fleet.Outcome) {
	base, baseErr := o.readManifests(env, o.Base)
	changed, changedErr := o.readManifests(env, o.Patches.Files)
	if err := errors.Join(baseErr, changedErr); err != nil {
		return nil, fleet.Outcome{Err: err}
	}
	chosen, outcome := o.choose(env, base)
	if outcome.Class() != problem.None {
		return nil, outcome
	}
	if o.hasPatches() {
		return compareManifests(env, base, changed, chosen), outcome
	}
	queries, err := find.Queries(chosen, find.Selection{Namespace: o.Namespace, IgnoreNotFound: o.IgnoreNotFound})
	if err != nil || len(queries) == 0 {
		outcome.Err = err
		return nil, outcome
	}
	found, searched := searchClusters(ctx, env, fleet.Job{Queries: queries, Flags: o.Flags}, nil, func(live fleet.Loaded) capture.Edits {
		return capture.Since(live.Query.Patch.Object, live.Live, o.isEditor)
	})
	searched.Results = slices.Concat(outcome.Results, searched.Results)
	return found, searched
}

// readManifests passes over a document with no name, such as a kustomization.yaml, since no patch could be for it.
func (o CaptureOptions) readManifests(env fleet.Env, files []string) ([]*manifest.Patch, error) {
	manifests, err := manifest.Read(manifest.Input{Files: files, Recursive: o.Patches.Recursive, Stdin: o.Patches.Stdin, Whole: true})
	seen := map[object.Ref]problem.Position{}
	return slices.DeleteFunc(manifests, func(m *manifest.Patch) bool {
		if first, isRepeat := seen[m.Ref]; m.Ref.Name == "" {
			env.Observer.Warn(fleet.Warning{At: m.At, Text: "left out, as it has no name"})
		} else if isRepeat {
			err = errors.Join(err, problem.At(m.At, problem.Invalid, "%s is at %s too; keep one of the two", m.Ref, first))
		}
		seen[m.Ref] = m.At
		return m.Ref.Name == ""
	}), err
}

func objectsOf(manifests []*manifest.Patch) (objects []*unstructured.Unstructured) {
	for _, m := range manifests {
		objects = append(objects, m.Object)
	}
	return objects
}

// choose returns those of the manifests that the command line names, or all if it names none.
func (o CaptureOptions) choose(env fleet.Env, manifests []*manifest.Patch) ([]*manifest.Patch, fleet.Outcome) {
	switch {
	case !o.narrows():
		return manifests, fleet.Outcome{}
	case len(o.Targets) == 0:
		return nil, invalid("beside --base, a selector chooses among the manifests of some kinds; name those, as in deploy -l app=web")
	}
	o.BareTypes = true
	queries, err := find.Queries([]*manifest.Patch{{}}, o.Selection)
	if err != nil {
		return nil, fleet.Outcome{Err: err}
	}
	matches := find.Among(objectsOf(manifests), queries)
	chosen := slices.DeleteFunc(slices.Clone(manifests), func(m *manifest.Patch) bool {
		return !slices.ContainsFunc(matches, func(match find.Match) bool { return slices.Contains(match.Objects, m.Object) })
	})
	return chosen, fleet.Outcome{Results: unmatched(env, matches)}
}

// compareManifests makes a patch for each chosen manifest of base that changed has too. It warns of the objects that only one of them has.
func compareManifests(env fleet.Env, base, changed, chosen []*manifest.Patch) (found []captured) {
	schemaOf := render.SchemasAmong(objectsOf(slices.Concat(base, changed)))
	pairs, added := pairManifests(base, changed)
	for _, before := range chosen {
		after := pairs[before]
		if after == nil {
			env.Observer.Warn(fleet.Warning{At: before.At, Ref: before.Ref, Text: "is only in --base; to drop it in render, write a patch with $patch: delete"})
			continue
		}
		in := between.Input{Ref: before.Ref, Before: capture.ContentOf(before.Object), After: capture.ContentOf(after.Object)}
		in.Ref.Namespace = cmp.Or(in.Ref.Namespace, after.Ref.Namespace)
		schema, err := schemaOf(before.Object)
		c := captured{Ref: in.Ref, err: err}
		switch {
		case before.Ref.APIVersion != after.Ref.APIVersion:
			c.err = problem.At(after.At, problem.Invalid, "is %s here, and %s in --base, and only a cluster could convert it; write both in one version",
				after.Ref.APIVersion, before.Ref.APIVersion)
		case err == nil:
			// The manifests may be for a later Kubernetes than this build knows.
			in.Schema = schema.Allowing(in.Before).Allowing(in.After)
			c = capturePatch(env, "", in)
		}
		if in.Ref != after.Ref && c.err == nil {
			c.notes = append(c.notes, "is "+path.Join(after.Ref.Namespace, after.Ref.Name)+" in -f; the patches rename no object, but they do change any reference to it")
		}
		found = append(found, c)
	}
	for _, m := range added {
		if len(chosen) == len(base) {
			env.Observer.Warn(fleet.Warning{At: m.At, Ref: m.Ref, Text: "is not in --base, and a patch creates no object; keep its manifest"})
		}
	}
	return found
}
