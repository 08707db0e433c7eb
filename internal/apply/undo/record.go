// Package undo is the pure core of kpatch. From an object, its owners, its undo records and a patch's effect,
// it works out the wanted object, the wanted owners and the new records. Nothing in it uses the network.
package undo

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// Intent says why a field is in a record.
type Intent string

// The intents. Their spelling is stored.
const (
	// Set is a field that the patch gives a value.
	Set Intent = "set"
	// Merge is a value that the server treats as one, and in which the patch adds or removes entries.
	Merge Intent = "merge"
	// Remove is a field that the patch removes, or resets to its default.
	Remove Intent = "remove"
	// Implied is a side effect: a default, a parent, a list's order, or what a reverted patch left to this one.
	Implied Intent = "implied"
	// Displace is a field of which only the owners changed, such as the same field under its name in another API version.
	Displace Intent = "displace"
)

// Field is what a patch did to one field.
type Field struct {
	fields.Difference
	Intent Intent
	// Edit is the part of the patch that made a Merge.
	Edit any
	// Text takes the place of Edit in a string. Before and After are then stored only as hashes.
	Text *textedit.Edit
	// Owners are those from whom the patch took the field.
	Owners fields.Group
	// Shared are the server-side appliers that have the field together with the patch.
	Shared fields.Group
	// Declared is set when the object's client-side owner had the field in what it applied last.
	// DeclaredKeys says which keys, if the field is a map that the server treats as one value.
	Declared     bool
	DeclaredKeys []string
	// Unknown is set when the value from before the patch was not kept.
	Unknown bool

	// stored is set when the field was stored without its large values, and isEditedSince when those have had to be
	// worked out from a value that is no longer as the patch left it.
	stored        *shortened
	isEditedSince bool
}

// Asked reports whether the patch itself names the field.
func (f *Field) Asked() bool { return f.owned() || f.Intent == Remove }

// owned reports whether the patch becomes an owner of the field.
func (f *Field) owned() bool { return f.Intent == Set || f.Intent == Merge }

// Record is all that is needed to verify and undo one patch on one object.
type Record struct {
	Name       string
	Manager    string
	APIVersion string
	// Object is the kind and name of the object, which tells its own record from a copy of another's.
	Object string
	// Sequence orders the records of an object: a higher one was applied later.
	Sequence int64
	Time     time.Time
	// Digest identifies the content of the patch.
	Digest string
	// NeedsDryRun is set when the fields alone cannot show that the patch is in place, as after $patch: replace.
	NeedsDryRun bool
	// NoUndo keeps all values out of the stored record.
	NoUndo bool
	// Companion names the Secret that holds the values, when they must not stand on the object.
	Companion string
	// Reason is what the patch's author gave as the reason for it.
	Reason string
	// PatchSet names the set that the patch is a member of.
	PatchSet string
	// Source is the file and the repository that the patch is kept in.
	Source object.Source
	// Subresource is the one through which the patch was written, and must be reverted.
	Subresource string
	Restart     Restart
	// Endpoints is empty unless the patch could take a Service's endpoints away.
	Endpoints Endpoints
	// Patch is the patch's own text, kept where its fields depend on the object, so that status can evaluate it again.
	Patch json.RawMessage
	// LastApplied is a digest of what the object's client-side owner had applied last, if it has one.
	LastApplied string
	// Parents holds the maps and lists around the patch's fields that others apply, and so may drop as a whole.
	Parents fields.Owners
	// Fields is sorted by path.
	Fields []Field

	// ValuesMissing is set when the record was read without its values.
	ValuesMissing bool
	// Lost is set when the record is gone, and was rebuilt from what its manager still owns.
	Lost bool
}

// Restart links a patch of a ConfigMap or Secret to the workloads that were restarted for it.
type Restart struct {
	// Token is random, and changes only with the data. It is empty if the latest change restarted nothing.
	Token string `json:"token,omitempty"`
	// Workloads gives the token that each has on its pod template: that of the last change to a key which it reads.
	// They are in the object's namespace, and spelt as deployment.apps/web.
	Workloads map[string]string `json:"workloads,omitempty"`
	// FirstManager is set once the record has moved to another manager. The annotation on the workloads keeps its name.
	FirstManager string `json:"firstManager,omitempty"`
}

// Equal reports whether two records say the same about restarts.
func (r Restart) Equal(other Restart) bool {
	return r.Token == other.Token && r.FirstManager == other.FirstManager && maps.Equal(r.Workloads, other.Workloads)
}

// Owner returns the entry of managedFields that belongs to the patch.
func (r *Record) Owner() fields.Owner { return fields.Applier(r.Manager, r.APIVersion) }

// Field returns what the patch did at a path, or nil.
func (r *Record) Field(path fields.Path) *Field {
	if i, found := r.search(path); found {
		return &r.Fields[i]
	}
	return nil
}

// SameRun reports whether two records, either of which may be nil, come from the same apply.
func (r *Record) SameRun(other *Record) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.Sequence == other.Sequence && r.Time.Equal(other.Time)
}

// SharesFieldWith reports whether both records name some field. The steps that lead to a field do not count.
func (r *Record) SharesFieldWith(other *Record) bool {
	return slices.ContainsFunc(r.Fields, func(f Field) bool {
		theirs := other.Field(f.Path)
		return f.isGoal() && theirs != nil && theirs.Asked()
	})
}

// IsTouchedBy reports the same of a patch that has not been tried. A record of nothing but keys is touched by any.
func (r *Record) IsTouchedBy(touches func(fields.Path) bool) bool {
	goals := slices.DeleteFunc(slices.Clone(r.Fields), func(f Field) bool { return !f.isGoal() })
	return len(goals) == 0 || slices.ContainsFunc(goals, func(f Field) bool { return touches(f.Path) })
}

// Goals lists the values that the patch is about, without the fields that only lead to them.
func (r *Record) Goals() []fields.Path {
	var paths []fields.Path
	for _, f := range r.Fields {
		if f.isGoal() {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func (f *Field) isGoal() bool {
	return f.Asked() && !f.Path.IsKey() && (f.Form == fields.Leaf || f.Intent == Remove)
}

// StillSet lists the values that the patch changed, and that an object has as the patch left them.
func (r *Record) StillSet(content map[string]any) []fields.Path {
	var paths []fields.Path
	for _, f := range r.Fields {
		if f.isGoal() && f.Changed() && f.HoldsIn(content) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// Irreversible lists the fields whose earlier values are not known.
func (r *Record) Irreversible() []fields.Path {
	isValue := func(f Field) bool { return f.Form == fields.Leaf && !f.Path.IsKey() }
	var paths []fields.Path
	for _, f := range r.Fields {
		if f.Unknown && f.Asked() && (isValue(f) || f.Intent == Remove && f.Path.IsEntry() && !slices.ContainsFunc(r.beneath(f.Path), isValue)) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func (r *Record) search(path fields.Path) (int, bool) {
	return slices.BinarySearchFunc(r.Fields, path, func(f Field, path fields.Path) int { return cmp.Compare(f.Path, path) })
}

func (r *Record) beneath(root fields.Path) []Field {
	start, found := r.search(root)
	if found {
		start++
	}
	end := start
	for end < len(r.Fields) && r.Fields[end].Path.Within(root) {
		end++
	}
	return r.Fields[start:end]
}

func (r *Record) insert(f Field) *Field {
	i, _ := r.search(f.Path)
	r.Fields = slices.Insert(r.Fields, i, f)
	return &r.Fields[i]
}

func (r *Record) clone() *Record {
	copied := *r
	copied.Fields = slices.Clone(r.Fields)
	return &copied
}
