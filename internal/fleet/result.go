package fleet

import (
	"time"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Action is what a run did to an object, or under a dry run would do.
type Action string

// The actions. Their spelling is part of the output.
const (
	Patched    Action = "patched"
	Unchanged  Action = "unchanged"
	Replaced   Action = "replaced"
	Reverted   Action = "reverted"
	RolledBack Action = "rolled-back"
	Skipped    Action = "skipped"
	Errored    Action = "error"
)

// Changes reports whether the action stands for a write.
func (a Action) Changes() bool { return a == Patched || a == Replaced || a.undoes() }

// undoes reports whether the action takes a patch back.
func (a Action) undoes() bool { return a == Reverted || a == RolledBack }

// Standing is what status says of a patch.
type Standing string

// The standings. Their spelling is part of the output.
const (
	InPlace    Standing = "in-place"
	Drifted    Standing = "drifted"
	NotApplied Standing = "not-applied"
	// Orphaned is a member of the patch set that the input no longer gives, so that --prune would revert it.
	Orphaned Standing = "orphaned"
	// RecordLost is a patch that still owns fields, but whose undo record is gone or cannot be read.
	RecordLost Standing = "record-lost"
	// Outdated is a pin that holds, and whose owner has changed its mind about a value that it overrides.
	Outdated Standing = "outdated"
	// Lapsed is a pin that has given way to the owner.
	Lapsed Standing = "lapsed"
)

// Outcome is how a command ended.
type Outcome struct {
	// Results are in the order of the contexts, and then of the input.
	Results []*Result
	// Contexts is empty without --contexts.
	Contexts []ContextOutcome
	// Err holds the errors that belong to no object, joined, and the signal that stopped the run.
	Err error
	// Differs is set when diff found changes, or status a patch that is not in place.
	Differs bool
	// Unchecked is set when diff has lacked a permission, and so the server has not checked all of its result.
	Unchecked bool
	// Rendered is the output of render. It counts only if nothing has failed.
	Rendered string
}

// ContextOutcome is one context of --contexts.
type ContextOutcome struct {
	Name string
	// Unread is set when an error kept the run from reading the cluster's objects.
	Unread bool
}

// Class returns the exit code.
func (o Outcome) Class() problem.Class {
	class := problem.ClassOf(o.Err)
	if o.Differs {
		class = problem.Worst(class, problem.Differs)
	}
	for _, result := range o.Results {
		class = problem.Worst(class, problem.ClassOf(result.Err))
	}
	return class
}

// Result is what became of one patch on one object. A Secret's values are masked in its cells and objects,
// but its texts are as they came: whoever prints them redacts and escapes them.
type Result struct {
	object.Ref
	// Context and Stage are set under --contexts, and Batch under that or --batch. The numbers count from 1.
	Context      string
	Stage, Batch int
	// Patch and FieldManager are empty for a plain wait.
	Patch, FieldManager string
	// Policy names the admission policy of a pinned patch.
	Policy string
	// At is where the patch or manifest starts, if it has a file.
	At problem.Position
	// Inline is set for a patch from -p or stdin, which has no file to give to revert.
	Inline bool
	// Elsewhere is set for a patch that is skipped because it is for other contexts.
	Elsewhere bool
	Action    Action
	// State is empty if the run did not wait for the object.
	State   verdict.State
	Message string
	Notes   []string

	// Revertible is set when the run has written the patch, or may have, and revert could take it off.
	// Edited then says that the object had an earlier version of the patch, which revert would not bring back.
	Revertible, Edited bool
	// PinScope is set when the run has pinned the patch by selectors, so that its objects' names would not end it.
	PinScope *pin.Scope

	Changes   []Change
	Conflicts []Conflict
	// Before and After are set by diff and revert --dry-run, if they differ. They hold no bookkeeping.
	Before, After map[string]any
	// IsRestart is set beside them when the change only rolls a workload, with a token that means nothing by itself.
	IsRestart bool

	// Standing, Applied and Drifted are set by status. Applied is zero if it is not known.
	Standing Standing
	Applied  time.Time
	Drifted  []Drift
	// AppliedBy and Commit are set by status too, where they are known.
	AppliedBy, Commit string
	// PatchSet, Reason and Source are set by status too, and Fields under --fields.
	PatchSet, Reason string
	Source           object.Source
	Fields           []PatchedField

	// Captured is the text of the patch that capture has written. It holds a secret only under --show-secrets.
	Captured string

	Diagnosis []wait.Finding
	// Err does not name the object. It may be several errors, joined, each with a position of its own.
	Err error
}

type (
	// Change is one field before and after.
	Change = planner.Change
	// Conflict is a change to a field that another manager owns.
	Conflict = planner.Conflict
	// PatchedField is one field of a patch: as it was, as the patch left it, and as it is.
	PatchedField = planner.PatchedField
)

// Drift is a field that no longer holds what a patch asked for. Manager is empty if nobody can be named.
type Drift struct {
	Path    string
	Manager string
	// Patch is set if that manager is another patch, and is its name.
	Patch string
}
