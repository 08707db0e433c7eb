package capture

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// A rewinder walks a live object beside a manifest of it. Its methods return a field as it was before the edits, and as it is.
type rewinder struct {
	Live
	Edits
	isEditor func(fields.Owner) bool
	// isEdit reports whether a field with these owners is to be captured.
	isEdit func(owners fields.Group, isDeclared bool) bool
	// isRemovalAnEdit is the same for a field that the object lacks, and so has no owners.
	isRemovalAnEdit func(fields.Path) bool
	// isComparing is set when every difference from the manifest is wanted, and not only some writers' edits.
	isComparing bool
	// unpatched returns the object as a revert of all its patches would leave it.
	unpatched func() undo.State
}

// field is one field of the live object, beside the same field of the manifest.
type field struct {
	path           fields.Path
	schema         fields.Type
	live, declared fields.Cell
	// name is the last key on the way to the field.
	name string
	// isDefault is set for a value that the manifest lacks, and that the server would fill in.
	isDefault bool
	// inAdded is set beneath a map or list entry that an editor has made, and inEdit if that is still to be captured.
	inAdded, inEdit bool
}

func (r *rewinder) run(declared map[string]any) Edits {
	r.HasManifest = declared != nil
	before, after := r.rewind(field{schema: r.Schema.Root(), live: fields.Holding(r.Content), declared: fields.Holding(declared)})
	r.Before, _ = before.Value.(map[string]any)
	r.After, _ = after.Value.(map[string]any)
	r.Overridden = slices.Compact(slices.Sorted(slices.Values(r.Overridden)))
	return r.Edits
}

func (r *rewinder) rewind(f field) (before, after fields.Cell) {
	switch {
	case f.path.IsKey():
		return f.live, f.live
	case r.isBookkeeping(f):
		return f.untouched()
	case !f.live.Present:
		return r.removal(f), f.live
	case f.isDefault && (f.inAdded || r.HasManifest):
		return f.untouched()
	case fields.AllAre[map[string]any](f.live, f.declared) && f.schema.MergesKeys():
		return r.node(f, r.keys)
	case fields.AllAre[[]any](f.live, f.declared) && f.schema.MergesEntries():
		return r.node(f, r.entries)
	}
	return r.value(f)
}

// untouched is for a field that is no part of any edit. Inside what an edit has added, the patch would set it unless both versions lack it.
func (f field) untouched() (before, after fields.Cell) {
	if f.inEdit {
		return before, after
	}
	return f.live, f.live
}

// isBookkeeping reports whether a field is a label or annotation that programs keep for themselves.
func (r *rewinder) isBookkeeping(f field) bool {
	if holder := f.path.Parent().Name(); holder != "annotations" && holder != "labels" {
		return false
	}
	// A patch with the time of a restart would roll the pods again after every later one.
	return IsBookkeeping(f.name) || f.name == "kubectl.kubernetes.io/restartedAt" && !f.declared.Present || r.isComparing && !f.declared.Present && kinds.IsTrackingKey(f.name)
}

// node rewinds a map, list or list entry, whose parts are fields of their own.
func (r *rewinder) node(f field, parts func(field) (before, after any)) (before, after fields.Cell) {
	owners := r.Owners[f.path]
	// An editor owns a map or entry only if it has made it. So even with no manifest, what is in it is known to be new.
	isNew := !f.declared.Present && f.path != "" && r.isEdit(owners, false)
	f.inAdded, f.inEdit = f.inAdded || isNew || !f.declared.Present && slices.ContainsFunc(owners, r.isEditor), f.inEdit || isNew
	from, to := parts(f)
	switch isHollow := fields.IsEmpty(to) && !fields.IsEmpty(f.live.Value); {
	case f.inEdit && (isHollow || !isNew && fields.Equal(from, to)):
		return before, after
	case f.inEdit:
		return before, fields.Holding(to)
	}
	return fields.Holding(from), fields.Holding(to)
}

func (r *rewinder) keys(f field) (before, after any) {
	live, _ := f.live.Value.(map[string]any)
	declared, _ := f.declared.Value.(map[string]any)
	from, to := map[string]any{}, map[string]any{}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(live)), maps.Keys(declared))))) {
		was, is := r.rewind(r.below(f, key))
		if was.Present {
			from[key] = was.Value
		}
		if is.Present {
			to[key] = is.Value
		}
	}
	return from, to
}

// below returns the field under a key of a map.
func (r *rewinder) below(f field, key string) field {
	below := f
	below.path, below.name, below.schema, below.live, below.declared = f.path.Field(key), key, f.schema.Field(key), f.live.Key(key), f.declared.Key(key)
	below.isDefault = false
	if below.declared.Present || !below.live.Present {
		return below
	}
	beside, isDeclared := f.declared.Value.(map[string]any)
	if !isDeclared {
		beside, _ = f.live.Value.(map[string]any)
	}
	value := below.live.Value
	below.isDefault = value == nil || fields.Equal(value, f.schema.Default(key)) && !fields.IsEmpty(value) || kinds.IsDefault(r.Ref.GroupKind(), f.name, beside, key, value)
	return below
}

// entries keeps the live order. An entry that was removed goes back after the one that it follows in the manifest.
func (r *rewinder) entries(f field) (before, after any) {
	entryAt := func(path fields.Path, live, declared fields.Cell) field {
		return field{path: path, name: f.name, schema: f.schema.Entry(), live: live, declared: declared, inAdded: f.inAdded, inEdit: f.inEdit}
	}
	declared, earlier := map[fields.Path]fields.Cell{}, map[fields.Path][]any{}
	var declaredOrder, order, removed []any
	for _, entry := range f.declared.Entries() {
		path := f.schema.EntryPath(f.path, entry)
		declared[path], declaredOrder = fields.Holding(entry), append(declaredOrder, string(path))
	}
	from, to, counts := []any{}, []any{}, map[fields.Path]int{}
	for _, entry := range f.live.Entries() {
		counts[f.schema.EntryPath(f.path, entry)]++
	}
	for _, entry := range f.live.Entries() {
		path, was, is := f.schema.EntryPath(f.path, entry), fields.Holding(entry), fields.Holding(entry)
		// The server cannot track two entries with one key apart, and no patch could name one of them.
		if counts[path] == 1 {
			was, is = r.rewind(entryAt(path, is, declared[path]))
		}
		if was.Present {
			order, earlier[path] = append(order, string(path)), append(earlier[path], was.Value)
		}
		if is.Present {
			to = append(to, is.Value)
		}
	}
	for _, step := range declaredOrder {
		if path := fields.Path(step.(string)); counts[path] == 0 && earlier[path] == nil && r.removal(entryAt(path, fields.Cell{}, declared[path])).Present {
			removed, earlier[path], r.listKeys[path] = append(removed, step), []any{declared[path].Value}, f.schema.Keys()
		}
	}
	for _, step := range fields.InsertAllAsIn(order, removed, declaredOrder) {
		path := fields.Path(step.(string))
		from, earlier[path] = append(from, earlier[path][0]), earlier[path][1:]
	}
	return from, to
}

// removal returns what the manifest has for a field that the object lacks, unless something else than an edit explains that.
func (r *rewinder) removal(f field) fields.Cell {
	isRequest := slices.ContainsFunc(kinds.Requests(r.Ref.GroupKind()), func(names []string) bool { return fields.At(names...) == f.path })
	isPatched := slices.ContainsFunc(r.Records, func(record *undo.Record) bool { return record.Field(f.path) != nil })
	// An empty struct, such as emptyDir, is stored, and an empty list or map of labels is not.
	isNothing := fields.IsEmpty(f.declared.Value) && (f.schema.HasAnyKeys() || !fields.AllAre[map[string]any](f.declared))
	// A field that the server or a webhook drops keeps the owner that sent it.
	isDropped := len(r.Owners[f.path]) > 0
	if isNothing || isDropped || isRequest || isPatched || r.IsPinned {
		return fields.Cell{}
	}
	if !r.isRemovalAnEdit(f.path) {
		r.Unexplained = append(r.Unexplained, f.path)
		return fields.Cell{}
	}
	r.Removed = append(r.Removed, f.path)
	return f.declared
}

// value rewinds a field that has one set of owners.
func (r *rewinder) value(f field) (before, after fields.Cell) {
	owners := r.Owners[f.path]
	isEdit := r.isEdit(owners, f.declared.Present)
	if !isEdit && r.hidesEdit(f) {
		r.Changed = append(r.Changed, f.path)
		return r.withPatches(f), f.live
	}
	if f.declared.Present && (isEdit || r.isComparing) && !f.live.Equal(f.declared) {
		f.declared.Value = r.withDefaults(f)
	}
	switch {
	case f.live.Equal(f.declared):
		return f.live, f.live
	case !isEdit:
		if (r.isComparing && f.declared.Present || slices.ContainsFunc(owners, IsRoutineCommand)) && !slices.ContainsFunc(owners, r.isPatch) {
			r.Passed.Set(f.path, owners)
		}
		return f.untouched()
	}
	before, isKnown := r.earlierValue(f)
	if r.Ref.Kind == "Node" && f.path == fields.At("spec", "taints") {
		// Controllers add and remove taints all the time, so a patch must neither name theirs nor set the list whole.
		theirs := slices.DeleteFunc(slices.Clone(f.live.Entries()), func(taint any) bool { return !kinds.IsControllersTaint(taint) })
		before, isKnown = fields.Holding(append(slices.DeleteFunc(slices.Clone(before.Entries()), kinds.IsControllersTaint), theirs...)), true
	}
	if r.Changed = append(r.Changed, f.path); !isKnown {
		r.Unknown = append(r.Unknown, f.path)
	}
	return before, f.live
}

// withDefaults returns what the manifest gives for an atomic value, with the defaults that the live value has in it.
func (r *rewinder) withDefaults(f field) any {
	if declared, isMap := f.declared.Value.(map[string]any); isMap {
		filled := maps.Clone(declared)
		live, _ := f.live.Value.(map[string]any)
		for key := range live {
			if below := r.below(f, key); below.declared.Present {
				filled[key] = r.withDefaults(below)
			} else if below.isDefault {
				filled[key] = live[key]
			}
		}
		return filled
	}
	declared, isList := f.declared.Value.([]any)
	if !isList {
		return f.declared.Value
	}
	filled, live := slices.Clone(declared), f.live.Entries()
	for i, entry := range declared {
		if !fields.IsCollection(entry) || len(live) == 0 {
			continue
		}
		like := func(model any) any {
			return r.withDefaults(field{name: f.name, schema: f.schema.Entry(), live: fields.Holding(model), declared: fields.Holding(entry)})
		}
		// An entry that has changed takes its defaults from the one in its place.
		model := live[min(i, len(live)-1)]
		if same := slices.IndexFunc(live, func(other any) bool { return fields.Equal(like(other), other) }); same >= 0 {
			model = live[same]
		}
		filled[i] = like(model)
	}
	return filled
}

func (r *rewinder) isPatch(owner fields.Owner) bool {
	return object.IsGenerated(owner.Manager) || owner.Applies() && r.Record(owner.Manager) != nil
}
