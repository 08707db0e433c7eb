package pin

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/problem"
)

const alternatives = "put the patch into the owner's manifests with kpatch render, have the owner ignore the fields, " +
	"or apply it without --pin and again after the owner's writes"

// Pins is one run's view of the pins in one cluster. It makes no request until Load is called.
// Operations may be planned concurrently, but nothing else may run beside them.
type Pins struct {
	// MayTrustMarks is for a run that writes nothing. If its user may not read the policies, it takes each mark to have its policy.
	MayTrustMarks bool
	trustsMarks   bool

	store    store
	isLoaded bool
	loadErr  error
	// policies are those that the cluster has, and then those that the run wants.
	policies []*Policy
	// namespaces remembers the labels of namespaces, for status.
	namespaces cluster.Memo[string, map[string]string]
}

// New returns the pins of a client's cluster.
func New(client *cluster.Client) *Pins {
	return &Pins{store: store{client: client}}
}

// Load reads the policies, unless it has tried before. A cluster without their API has none.
func (ps *Pins) Load(ctx context.Context) error {
	if !ps.isLoaded {
		ps.isLoaded = true
		if ps.policies, ps.loadErr = ps.store.list(ctx); apierrors.IsForbidden(ps.loadErr) {
			ps.loadErr = fmt.Errorf("%w; %s", ps.loadErr, needsPermission)
			if ps.MayTrustMarks {
				ps.policies, ps.loadErr, ps.trustsMarks = nil, nil, true
			}
		}
	}
	return ps.loadErr
}

// TrustsMarks reports whether the run has had to go by the marks alone.
func (ps *Pins) TrustsMarks() bool { return ps.trustsMarks }

// named returns nil for a policy that neither the cluster nor the run has.
func (ps *Pins) named(name string) *Policy {
	if i := slices.IndexFunc(ps.policies, func(p *Policy) bool { return p.Name() == name }); i >= 0 {
		return ps.policies[i]
	}
	return nil
}

// behind returns the policy that holds an object by one of its marks. Anybody who can edit an object can write a mark,
// or copy another object's. So one that its policy does not bear out is stray: it leads to no policy, and can only be taken off.
func (ps *Pins) behind(mark marks.Pin, ref object.Ref) *Policy {
	if ps.trustsMarks && mark.Policy != "" {
		return &Policy{Record: Record{Mark: mark, Reach: Reach{Names: []string{ref.Name}}}, exists: true, isBound: true}
	}
	p := ps.named(mark.Policy)
	if p == nil || !p.exists || p.isGone || p.Mark != mark || p.Kind() != ref.GroupKind() || !p.sees(ref) {
		return nil
	}
	if scope := p.Scope; scope.Namespace != "" && scope.Namespace != ref.Namespace || scope.Name != "" && scope.Name != ref.Name {
		return nil
	}
	return p
}

// Holds reports whether one of the cluster's policies pins a patch on an object.
func (ps *Pins) Holds(live *unstructured.Unstructured, patch object.Identity) bool {
	mark, _ := MarkOf(live, patch)
	return ps.behind(mark, object.RefOf(live)) != nil
}

// MarkOf returns the mark that an object has of a patch, in whichever version.
func MarkOf(live *unstructured.Unstructured, patch object.Identity) (marks.Pin, bool) {
	for _, mark := range marks.PinsOn(live) {
		if mark.Manager == patch.Manager || patch.Explicit && mark.Name == patch.Name {
			return mark, true
		}
	}
	return marks.Pin{}, false
}

// Want returns the policy that pins a patch on an object. Objects of the same scope share one, unless the patch comes to other changes on them.
func (ps *Pins) Want(ctx context.Context, patch *planner.Patch, resource cluster.Resource, scope Scope, live *unstructured.Unstructured) (*Policy, error) {
	if err := checkPinnable(patch, scope, live); err != nil {
		return nil, err
	}
	if err := ps.Load(ctx); apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w; or %s", err, alternatives)
	} else if err != nil {
		return nil, err
	}
	if !ps.store.isServed() {
		return nil, problem.At(patch.At, problem.Invalid, "cannot be pinned: this cluster does not serve MutatingAdmissionPolicy, which Kubernetes has from 1.36, "+
			"and in 1.34 and 1.35 with that feature gate and admissionregistration.k8s.io/v1beta1 on; %s", alternatives)
	}
	record := ps.newRecord(patch, resource, ps.scopeFor(patch, scope, live), live)
	// The program depends on the object. One that holds stays, whatever the owner has changed since it was compiled.
	if mark, _ := MarkOf(live, record.Mark.Identity()); mark.Memory == record.Mark.Memory && standingIn(live.Object, mark).State == Holds {
		if p := ps.behind(mark, object.RefOf(live)); p != nil && p.isBound {
			if ps.trustsMarks {
				// Only the policy has the earlier reason, so a new one cannot be told from it.
				p.Reason = record.Reason
			}
			return p.continuedBy(record), nil
		}
	}
	compiled, err := compile(ctx, ps.store.client, patch, record, resource, live)
	if err != nil {
		return nil, err
	}
	record.Fields, record.Mark.Policy = compiled.Fields, policyName(record.Mark.Manager, compiled)
	p := ps.named(record.Mark.Policy)
	if p == nil {
		p = &Policy{Record: record}
		ps.policies = append(ps.policies, p)
	}
	p.program, p.isReturnedTo = compiled, goesBack(patch)
	ps.follow(p, patch, live)
	return p.continuedBy(record), nil
}

// newRecord continues the name and the set that a patch has on the object, as a pin or as a plain patch.
func (ps *Pins) newRecord(patch *planner.Patch, resource cluster.Resource, scope Scope, live *unstructured.Unstructured) Record {
	mark, _ := MarkOf(live, patch.Identity)
	if !ps.Holds(live, patch.Identity) {
		mark = marks.Pin{Name: patch.Identity.Name, Manager: patch.Identity.Manager}
		// Planning reports an object that cannot be decoded.
		state, _ := undo.Load(live)
		for _, plain := range state.Records {
			if plain.Manager == mark.Manager || patch.Identity.Explicit && plain.Name == mark.Name && state.Record(patch.Identity.Manager) == nil {
				mark = marks.Pin{Name: plain.Name, Manager: plain.Manager, PatchSet: plain.PatchSet}
			}
		}
	}
	mark.APIVersion, mark.Kind, mark.PatchSet = resource.APIVersion(), resource.Kind, cmp.Or(patch.PatchSet, mark.PatchSet)
	scope = scope.of(resource)
	digest := expand.Digest(patch.Patch, mark.APIVersion)
	mark.Memory = object.ShortHash([]any{mark.Manager, mark.Kind, mark.PatchSet, scope, digest})
	ownSelectors := patch.Selector
	if patch.NamespaceSelector != nil {
		ownSelectors += ";" + *patch.NamespaceSelector
	}
	if scope.Name != "" && scope.Name == patch.Ref.Name {
		ownSelectors += ";metadata.name=" + scope.Name
	}
	return Record{
		Version: recordFormat, Mark: mark, Scope: scope, OwnSelectors: ownSelectors, Digest: digest,
		Source: patch.Source(), Reason: patch.Reason, Time: time.Now().UTC().Truncate(time.Second),
	}
}

// policyName follows from the program, which names its memory, and so differs for each patch, version and scope.
func policyName(manager string, compiled *policy.Program) string {
	if !object.IsGenerated(manager) {
		manager = object.Derived(manager, manager).Manager
	}
	return manager[:strings.LastIndex(manager, "-")+1] + object.ShortHash(compiled)
}

var isPolicyName = regexp.MustCompile(`^kpatch-[a-z0-9-]+-[0-9a-f]{12}$`).MatchString

// continuedBy gives a policy the reason and the repository of the run that wants it.
func (p *Policy) continuedBy(wanted Record) *Policy {
	if wanted.Reason != "" && wanted.Reason != p.Reason || p.Source.IsForeignTo(wanted.Source) {
		p.Reason, p.Source, p.isEdited = cmp.Or(wanted.Reason, p.Reason), wanted.Source, true
	}
	p.isWanted = true
	return p
}

// checkPinnable refuses what the run's settings rule out. The compiler judges the patch and the kind.
func checkPinnable(patch *planner.Patch, scope Scope, live *unstructured.Unstructured) error {
	_, holdsLabels := requirementsOf(scope.Selector)
	_, holdsNamespaces := requirementsOf(scope.NamespaceSelector)
	var reason string
	switch {
	case patch.NoUndo:
		reason = "a pin always remembers what it overrides; leave out --no-undo and kpatch.io/undo"
	case patch.Settings.Once != nil && *patch.Settings.Once:
		reason = "kpatch.io/once asks for one write, and a pin acts on all; leave one of them out"
	case !holdsLabels || !holdsNamespaces:
		reason = "a policy cannot select labels by < or >; list the values with in (...)"
	case live.GetDeletionTimestamp() != nil:
		reason = "the object is being deleted; patch it without --pin"
	default:
		return nil
	}
	return problem.At(patch.At, problem.Invalid, "cannot be pinned: %s", reason)
}

// Expect notes what a plan does to the pins of its object. Check and Prepare go by that.
func (ps *Pins) Expect(plan planner.Plan) {
	after := marks.PinsIn(plan.After.Content)
	for _, step := range plan.Steps {
		if !step.Pinned {
			continue
		}
		carried := markIn(marks.PinsOn(plan.Live), step)
		if step.Changed && isPolicyName(carried.Policy) && ps.named(carried.Policy) == nil && ps.store.isServed() {
			// Somebody has deleted the policy, and may have left the other objects of its name.
			ps.policies = append(ps.policies, &Policy{Record: Record{Mark: carried}, exists: true, isGone: true, moving: []object.Ref{plan.Ref}})
		}
		was, is := ps.behind(carried, plan.Ref), ps.named(markIn(after, step).Policy)
		if is != nil && is.isWanted && (Puts(step) || is == was) && !slices.Contains(is.joining, plan.Ref) {
			is.joining = append(is.joining, plan.Ref)
		}
		switch {
		case was == nil || was == is:
		case is == nil:
			was.leaving = append(was.leaving, plan.Ref)
		default:
			was.moving = append(was.moving, plan.Ref)
		}
	}
}

// markIn returns a zero mark if a step's patch has none.
func markIn(all []marks.Pin, step *planner.Step) marks.Pin {
	if i := slices.IndexFunc(all, func(mark marks.Pin) bool { return mark.Manager == step.Identity.Manager }); i >= 0 {
		return all[i]
	}
	return marks.Pin{}
}
