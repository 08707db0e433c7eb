package fleet

import (
	"cmp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/fleet/restart"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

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
	// subject is nil where the command neither has a patch nor names one.
	subject planner.Subject
	// manager is the patch's field manager before patches that share it on one object are numbered.
	manager string
	// notes are what the run has to say beside the plan.
	notes []string
	// target is nil if the entry has an error, or was skipped.
	target *target
	// optional is set when it is no error that the object is not there. absence then says why the entry was skipped, if it was.
	optional bool
	absence  string
	err      error
	// values is set by status --rendered, which makes no plan.
	values *comparison

	// trigger is set on an entry for a ConfigMap or Secret, and restarts are those that it calls for.
	trigger  *restart.Trigger
	restarts []*restart.Restart
	// restart is set on the entry that makes one of those, and config is then the ConfigMap or Secret.
	restart *restart.Restart
	config  *target
	// policy is set for a patch that is to be pinned, and isUnplanned for one that cannot be.
	policy      *pin.Policy
	isUnplanned bool
	// idle is set on an entry that stands for a pin with no object, and idleIn is its cluster.
	idle   *pin.Idle
	idleIn *Cluster
	// restores is set under revert --to-previous, and is the version that source was read from.
	restores *undo.Version
	// isBookkeeping is set on an entry of kpatch's own, which has a result only if it fails.
	isBookkeeping bool
}

func (r *Run) newEntry(source *manifest.Patch, ref object.Ref, action Action) *entry {
	e := &entry{source: source, whole: r.job.Whole, ref: ref, settings: r.job.SettingsOf(source), action: action}
	patch, err := source.As(ref.GroupKind())
	if err != nil {
		patch, e.err = source, err
	}
	if ref.IsSecret() {
		r.env.Secrets.Learn(patch.Tree().SecretValues())
	} else {
		r.env.Secrets.LearnFrom(ref, patch.Body)
	}
	identity := identityOf(patch, r.job.Flags)
	e.manager = identity.Manager
	switch {
	case r.job.AllPatches:
		e.subject = planner.AllPatches{}
	case identity.Manager == "":
	case !r.job.HasInput:
		e.subject = &planner.ByName{Identity: identity}
	default:
		e.subject = r.newPatch(patch, identity, e.settings)
	}
	return e
}

func (r *Run) newPatch(patch *manifest.Patch, identity object.Identity, settings manifest.Settings) *planner.Patch {
	return &planner.Patch{
		Patch: patch, Identity: identity, NoUndo: isSet(settings.NoUndo), Reason: strings.Join(strings.Fields(settings.Reason), " "),
		Force: isSet(settings.Force), TakeOver: r.job.TakeOver, ReplaceUnready: isSet(settings.ReplaceUnready),
	}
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

// patch is nil unless the run has the text of the entry's patch.
func (e *entry) patch() *planner.Patch {
	patch, _ := e.subject.(*planner.Patch)
	return patch
}

// identity is that of the one patch that the entry stands for, and otherwise zero.
func (e *entry) identity() *object.Identity {
	switch subject := e.subject.(type) {
	case *planner.Patch:
		return &subject.Identity
	case *planner.ByName:
		return &subject.Identity
	}
	return &object.Identity{}
}

func (e *entry) appliesPatch() bool { return e.patch() != nil && e.action == Patched }

// failure returns the entry's own error, which is apart from those of its target's plan and wait.
func (e *entry) failure() error {
	if e.trigger == nil {
		return e.err
	}
	return cmp.Or(e.err, e.trigger.Err)
}

// steps returns the entry's steps in its target's plan.
func (e *entry) steps() []*planner.Step {
	return slices.DeleteFunc(slices.Clone(e.target.plan.Steps), func(step *planner.Step) bool { return step.Subject != e.subject })
}
