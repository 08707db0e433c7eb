package fields

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Owner is one entry of managedFields.
type Owner struct {
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	APIVersion  string                            `json:"apiVersion"`
	Subresource string                            `json:"subresource,omitempty"`
}

// Applier returns the owner that a server-side apply by manager writes as.
func Applier(manager, apiVersion string) Owner {
	return Owner{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion}
}

// Applies reports whether the owner writes by server-side apply.
func (o Owner) Applies() bool { return o.Operation == metav1.ManagedFieldsOperationApply }

// Is reports whether the server keeps the two in one entry.
func (o Owner) Is(other Owner) bool { return o.identity() == other.identity() }

func (o Owner) identity() Owner {
	if o.Applies() {
		o.APIVersion = ""
	}
	return o
}

// OwnerOf returns who an entry of managedFields is.
func OwnerOf(entry metav1.ManagedFieldsEntry) Owner {
	return Owner{Manager: entry.Manager, Operation: entry.Operation, APIVersion: entry.APIVersion, Subresource: entry.Subresource}
}

// Group is the owners of one field. Its methods return a new group, so groups can be shared.
type Group []Owner

// Has reports whether owner is in the group.
func (g Group) Has(owner Owner) bool { return slices.ContainsFunc(g, owner.Is) }

// With returns the union.
func (g Group) With(owners ...Owner) Group { return slices.Concat(g, Group(owners).Without(g...)) }

// Without returns the difference.
func (g Group) Without(owners ...Owner) Group {
	return slices.DeleteFunc(slices.Clone(g), Group(owners).Has)
}

// Among returns the intersection.
func (g Group) Among(owners Group) Group { return g.Without(g.Without(owners...)...) }

// Map returns the group with each owner replaced.
func (g Group) Map(replace func(Owner) Owner) Group {
	var mapped Group
	for _, owner := range g {
		mapped = mapped.With(replace(owner))
	}
	return mapped
}

// Equal reports whether both have the same owners.
func (g Group) Equal(other Group) bool { return len(g) == len(other) && len(g.Without(other...)) == 0 }

// Managers returns the distinct manager names, sorted.
func (g Group) Managers() []string {
	var names []string
	for _, owner := range g {
		names = append(names, owner.Manager)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Owners says who owns each field.
type Owners map[Path]Group

// ReadOwners decodes managedFields.
func ReadOwners(entries []metav1.ManagedFieldsEntry) (Owners, error) {
	owners := Owners{}
	for _, entry := range entries {
		if entry.FieldsV1 == nil {
			continue
		}
		var set fieldpath.Set
		if err := set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
			return nil, fmt.Errorf("read the fields of manager %q: %w", entry.Manager, err)
		}
		for _, path := range pathsOf(&set) {
			owners[path] = append(slices.Clip(owners[path]), OwnerOf(entry))
		}
	}
	return owners, nil
}

// Entries encodes managedFields. An owner keeps the time it has in previous, and a new one gets timeOfNew.
func (o Owners) Entries(previous []metav1.ManagedFieldsEntry, timeOfNew *metav1.Time) ([]metav1.ManagedFieldsEntry, error) {
	paths, spelt := map[Owner][]Path{}, map[Owner]Owner{}
	for path, group := range o {
		for _, owner := range group {
			paths[owner.identity()] = append(paths[owner.identity()], path)
			spelt[owner.identity()] = owner
		}
	}
	var entries []metav1.ManagedFieldsEntry
	for _, id := range slices.SortedFunc(maps.Keys(paths), compareOwners) {
		raw, err := setOf(paths[id]).ToJSON()
		if err != nil {
			return nil, fmt.Errorf("write the fields of manager %q: %w", id.Manager, err)
		}
		entry := metav1.ManagedFieldsEntry{
			Manager: id.Manager, Operation: id.Operation, APIVersion: spelt[id].APIVersion, Subresource: id.Subresource,
			Time: timeOfNew, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(raw)),
		}
		if i := slices.IndexFunc(previous, func(e metav1.ManagedFieldsEntry) bool { return OwnerOf(e).Is(id) }); i >= 0 {
			entry.Time = previous[i].Time
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func compareOwners(a, b Owner) int {
	return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Manager, b.Manager),
		cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Subresource, b.Subresource))
}

// Set replaces the owners of a field.
func (o Owners) Set(path Path, group Group) {
	if len(group) == 0 {
		delete(o, path)
	} else {
		o[path] = group
	}
}

// Within returns everybody who owns root or a field beneath it.
func (o Owners) Within(root Path) Group {
	var all Group
	for path, group := range o {
		if path.Within(root) {
			all = all.With(group...)
		}
	}
	return all
}

// Subtrees returns Within for every root at once, for a loop over many fields.
func (o Owners) Subtrees() Owners {
	within := make(Owners, len(o))
	for path, group := range o {
		// An owner that a field has already has been given to all above it too.
		for ; slices.ContainsFunc(group, func(owner Owner) bool { return !within[path].Has(owner) }); path = path.Parent() {
			within[path] = within[path].With(group...)
		}
	}
	return within
}

// HeldBy lists the fields of one owner, sorted.
func (o Owners) HeldBy(owner Owner) []Path {
	var paths []Path
	for path, group := range o {
		if group.Has(owner) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Map returns the same fields with each owner replaced.
func (o Owners) Map(replace func(Owner) Owner) Owners {
	mapped := make(Owners, len(o))
	for path, group := range o {
		mapped[path] = group.Map(replace)
	}
	return mapped
}

// Paths lists every owned field.
func (o Owners) Paths() []Path { return slices.Collect(maps.Keys(o)) }

// Equal reports whether each field has the same owners in both.
func (o Owners) Equal(other Owners) bool { return maps.EqualFunc(o, other, Group.Equal) }

// Minus returns what o has and other lacks.
func (o Owners) Minus(other Owners) Owners {
	rest := Owners{}
	for path, group := range o {
		rest.Set(path, group.Without(other[path]...))
	}
	return rest
}
