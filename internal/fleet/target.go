package fleet

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
)

// A target is one object, and all that the run does to it.
type target struct {
	cluster  *clusterRun
	resource cluster.Resource
	ref      object.Ref
	// live is nil for an object that was not read: under a client dry run, or while its creation or deletion is awaited.
	live    *unstructured.Unstructured
	entries []*entry

	// selection is set in a plain wait, for an object that a selector found.
	selection *wait.Selection

	plan *apply.Result
	// writeBegan is zero until the plan is sent.
	writeBegan time.Time
	// batch is the target's turn within its stage, from 1. It is 0 in a run with neither --batch nor --contexts.
	batch int
	// sameAs is the target of an earlier context that seems to be this very object. writtenElsewhere is set once that is certain.
	sameAs           *target
	writtenElsewhere bool
	// staleReaders are the running workloads that read a key which the run has changed, and that it does not roll.
	staleReaders []string
	// terms are those of the target's wait, and waited is nil until that has ended.
	terms  wait.Target
	waited *wait.Result
	// rollback is the same object on its way back, with a plan and a wait of its own.
	rollback *target
	// undone is set on a target that is on its way back.
	undone *wait.UndoneWrite
}

// targetKey leaves the API version out, since an object is the same in all of them.
type targetKey struct {
	schema.GroupKind
	namespace, name string
}

// An entry is one patch on one object, or on none if it found none. It becomes a line of the output.
type entry struct {
	// source is the patch as it was read. It is empty for a command that has only targets.
	source *manifest.Patch
	// whole is set when source may be a whole manifest rather than a patch, as in the files of a wait.
	whole bool
	// order is the patch's place in the input.
	order    int
	ref      object.Ref
	settings manifest.Settings
	// action is what the entry is reported as, once it has changed its object.
	action Action
	// patch is nil where the command neither has a patch nor names one.
	patch *planner.Patch
	// manager is the patch's field manager before patches that share it on one object are numbered.
	manager string
	// restarts are those that this patch calls for, and derived is set on the entry that makes one.
	restarts []derivedRestart
	derived  *derivedRestart
	// isBookkeeping is set on an entry of kpatch's own, which has a result only if it fails.
	isBookkeeping bool
	// notes are what the run has to say beside the plan.
	notes []string
	// target is nil if the entry has an error, or was skipped.
	target *target
	// optional is set when it is no error that the object is not there. absence then says why the entry was skipped, if it was.
	optional bool
	absence  string
	err      error
}

func newEntry(j job, source *manifest.Patch, ref object.Ref, action Action) *entry {
	e := &entry{source: source, whole: j.Input.Whole, ref: ref, settings: j.settingsOf(source), action: action}
	patch, err := source.As(ref.GroupKind())
	if err != nil {
		patch, e.err = source, err
	}
	if ref.IsSecret() {
		j.Secrets.Learn(patch.Tree().SecretValues())
	} else {
		j.Secrets.LearnFrom(ref, patch.Body)
	}
	if identity := identityOf(patch, j.Flags); identity.Manager != "" {
		e.manager = identity.Manager
		e.patch = &planner.Patch{
			Patch: patch, Identity: identity, NoUndo: isSet(e.settings.NoUndo), Reason: strings.Join(strings.Fields(e.settings.Reason), " "),
			Force: isSet(e.settings.Force), TakeOver: j.TakeOver, ReplaceUnready: isSet(e.settings.ReplaceUnready),
		}
	}
	if j.AllPatches {
		e.patch = &planner.Patch{Patch: patch, All: true}
	}
	return e
}

func isSet(option *bool) bool { return option != nil && *option }

// identityOf is zero for a command that has no patch and names none.
func identityOf(patch *manifest.Patch, flags manifest.Settings) object.Identity {
	switch settings := flags.Over(patch.Settings); {
	case settings.FieldManager != "":
		return object.ManagedBy(settings.FieldManager)
	case settings.Name != "":
		return object.Named(settings.Name)
	}
	return patch.Identity
}

// collect turns what was found into entries that stand for action, and groups those by object.
func (c *clusterRun) collect(j job, matches []find.Match, action Action) {
	if i := slices.IndexFunc(matches, func(m find.Match) bool { return errors.Is(m.Err, cluster.ErrNoAccess) }); i >= 0 {
		c.fail(matches[i].Err)
		for _, m := range matches {
			c.skip(j, m.Query, m.Ref)
		}
		return
	}
	entryFor := func(i int, source *manifest.Patch, live *unstructured.Unstructured) *entry {
		m, ref := matches[i], matches[i].Ref
		if live != nil {
			ref = m.Resource.Ref(live.GetNamespace(), live.GetName())
		}
		e := newEntry(j, source, ref, action)
		e.order, e.optional = i, m.Query.Optional
		if e.patch != nil {
			e.patch.Selected = m.Query.Lists()
		}
		return e
	}
	for i, m := range matches {
		if caveat := m.Caveat(); caveat != "" {
			c.warn(m.Ref, caveat)
		}
		if m.Err != nil {
			e := entryFor(i, m.Query.Patch, nil)
			if m.IsSkipped() {
				e.ref, e.absence = m.Label(), m.Absence()
			} else {
				e.err = m.Err
			}
			c.entries = append(c.entries, e)
		}
		sources, err := c.sourcesOf(m)
		for _, live := range m.Objects {
			for _, source := range sources {
				e := entryFor(i, source, live)
				e.err = cmp.Or(e.err, err)
				c.add(e, m.Resource, live)
			}
		}
	}
	// These come last, so that the patches which still match an object get the numbers that apply gave them.
	for i, m := range matches {
		for _, live := range m.Deselected {
			if e := entryFor(i, m.Query.Patch, live); planner.Carries(live, c.identityFor(e)) {
				c.add(e, m.Resource, live)
			}
		}
	}
	slices.SortStableFunc(c.entries, func(a, b *entry) int { return a.order - b.order })
	if err := find.CheckCount(len(c.targets)); err != nil {
		c.entries, c.targets, c.errs = nil, nil, append(c.errs, err)
	}
}

// sourcesOf returns the patches that a match's patch comes to, now that it is known how its kind takes a status.
func (c *clusterRun) sourcesOf(m find.Match) ([]*manifest.Patch, error) {
	if m.Resource.HasStatusAsField() {
		return m.Query.Patch.WithStatusAsField(), nil
	}
	warning, err := m.Query.Patch.CheckStatus()
	if warning.Text != "" {
		c.observer.Warn(Warning{At: warning.At, Text: warning.Text})
	}
	return []*manifest.Patch{m.Query.Patch}, err
}

// add puts an entry on the target for its object, and makes that target if it is the first.
// It is also the way in for an entry that no patch of the input asks for: add it, and call plan again.
func (c *clusterRun) add(e *entry, resource cluster.Resource, live *unstructured.Unstructured) {
	t, known := c.byKey[keyOf(e.ref)]
	if !known {
		t = &target{cluster: c, resource: resource, ref: e.ref, live: live}
	}
	// The command line may name an object twice.
	if slices.ContainsFunc(t.entries, func(other *entry) bool { return other.source.IsCopyOf(e.source) }) {
		return
	}
	if e.patch != nil {
		e.patch.Identity = c.identityFor(e)
	}
	if t.resource.Version != resource.Version && e.err == nil {
		e.err = problem.At(e.source.At, problem.Invalid,
			"an earlier patch has this object as %s, and this one as %s; use one API version, or two runs", t.ref.APIVersion, e.ref.APIVersion)
	}
	c.entries = append(c.entries, e)
	if e.err != nil {
		return
	}
	if !known {
		c.byKey[keyOf(e.ref)], c.targets = t, append(c.targets, t)
	}
	e.target, t.entries, t.plan = t, append(t.entries, e), nil
}

func keyOf(ref object.Ref) targetKey { return targetKey{ref.GroupKind(), ref.Namespace, ref.Name} }

// identityFor numbers the patches that would otherwise share a field manager on one object: name, name#2 and so on.
func (c *clusterRun) identityFor(e *entry) object.Identity {
	nth := 1
	if t := c.byKey[keyOf(e.ref)]; t != nil {
		nth += len(where(t.entries, func(other *entry) bool { return other.manager == e.manager }))
	}
	return e.patch.Identity.Nth(nth)
}

// blocked reports whether the target's plan or wait has an error that stops the run.
func (t *target) blocked() bool {
	return t.plan != nil && t.plan.Blocked() && !t.vanished() || t.waited != nil && t.waited.Err != nil && !t.waited.Left
}

// vanished reports whether the object was deleted between its read and its write, and all its patches allow for that.
func (t *target) vanished() bool {
	return t.plan.Outcome == apply.NotWritten && problem.ClassOf(t.plan.Err) == problem.NotFound &&
		!slices.ContainsFunc(t.entries, func(e *entry) bool { return !e.optional })
}

// mainEntry returns the entry whose result tells of the target's wait and rollback. That is the first one with a step,
// since an entry that stands for the members of a set has no result if it finds none.
func (t *target) mainEntry() *entry {
	for _, e := range t.entries {
		if t.plan == nil || slices.ContainsFunc(t.plan.Steps, func(step *planner.Step) bool { return step.Patch == e.patch }) {
			return e
		}
	}
	return t.entries[0]
}

// patches returns the patches of the target, in input order.
func (t *target) patches() []*planner.Patch {
	var patches []*planner.Patch
	for _, e := range t.entries {
		if e.patch != nil {
			patches = append(patches, e.patch)
		}
	}
	return patches
}

// byCluster groups targets by their cluster, and keeps their order.
func byCluster(targets []*target) [][]*target {
	var groups [][]*target
	positions := map[*clusterRun]int{}
	for _, t := range targets {
		if _, known := positions[t.cluster]; !known {
			positions[t.cluster], groups = len(groups), append(groups, nil)
		}
		groups[positions[t.cluster]] = append(groups[positions[t.cluster]], t)
	}
	return groups
}

// eachTarget works on targets of any clusters: the clusters side by side, and in each as many at once as its client allows.
func eachTarget(targets []*target, work func(*target)) {
	sideBySide(byCluster(targets), func(group []*target) {
		group[0].cluster.Client.Each(len(group), func(i int) { work(group[i]) })
	})
}
