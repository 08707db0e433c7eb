package textedit

import (
	"cmp"
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// treeUndo takes a change out of a tree in which others may have written since. It copies what it changes.
type treeUndo struct {
	overwrite, secret bool
	kept              []Part
}

func (u *treeUndo) undo(c *change, live fields.Cell, g *guide, path string) fields.Cell {
	content, isMap := live.Value.(map[string]any)
	list, isList := live.Value.([]any)
	switch {
	case c == nil:
		return live
	case c.Text != nil:
		undone, kept := c.Text.undo(live, u.overwrite)
		for _, part := range kept {
			u.keep(path+part.Path, part.Before)
		}
		return undone
	case c.Keys != nil && isMap:
		return fields.Holding(u.undoKeys(c.Keys, content, g, path))
	case c.Entries != nil && isList:
		return fields.Holding(u.undoEntries(c.Entries, list, g, path))
	case c.Keys != nil || c.Entries != nil:
		// Somebody has removed or replaced what the change was in.
		return live
	}
	return u.undoValue(c.Before.Cell(), c.After.Cell(), live, g, path)
}

func (u *treeUndo) keep(path string, before fields.Cell) {
	u.kept = append(u.kept, Part{Path: cmp.Or(path, "."), Before: before})
}

func (u *treeUndo) undoKeys(keys map[string]*change, live map[string]any, g *guide, path string) map[string]any {
	result := maps.Clone(live)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if undone := u.undo(keys[key], fields.Holding(live).Key(key), g.at(key), path+g.keyStep(key, u.secret)); undone.Present {
			result[key] = undone.Value
		} else {
			delete(result, key)
		}
	}
	return result
}

func (u *treeUndo) undoValue(before, after, live fields.Cell, g *guide, path string) fields.Cell {
	switch kind := kindOf(after.Value); {
	case live.Equal(after), live.Equal(before):
		return before
	case before.Value == nil && kind != scalar && kind == kindOf(live.Value):
		// The edit made this map or list, and others have written in it. It goes only if nothing of theirs is left.
		undone := u.undo(differ{}.compare(fields.Holding(kind.empty()), after, g), live, g, path)
		if fields.IsEmpty(undone.Value) {
			return before
		}
		return undone
	case u.overwrite:
		return before
	}
	u.keep(path, before)
	return live
}

// entryUndo is a list from which entries are being taken back.
type entryUndo struct {
	*treeUndo
	guide *guide
	list  []any
	// byContent and byIdentity hold indexes into list, and gone those of the entries that have been taken out.
	byContent, byIdentity map[string][]int
	gone                  map[int]bool
}

func (u *treeUndo) undoEntries(changes []entryChange, live []any, g *guide, path string) []any {
	l := entryUndo{treeUndo: u, guide: g, list: slices.Clone(live), byContent: map[string][]int{}, byIdentity: map[string][]int{}, gone: map[int]bool{}}
	for i, entry := range live {
		like, identity := unordered(entry), g.identity(entry)
		l.byContent[like], l.byIdentity[identity] = append(l.byContent[like], i), append(l.byIdentity[identity], i)
	}
	delete(l.byIdentity, "")
	var removed []entryChange
	for _, c := range changes {
		switch at := path + c.step(u.secret); {
		case c.Before != nil && c.After == nil:
			removed = append(removed, c)
		case c.Before == nil && c.After != nil:
			l.takeOut(c, at)
		default:
			if i := l.nearest(l.byIdentity[c.Identity], c.Index); i >= 0 {
				l.list[i] = u.undo(&c.change, fields.Holding(l.list[i]), g, at).Value
			}
		}
	}
	return l.putBack(removed, path)
}

func (l *entryUndo) remaining(indexes []int) []int {
	return slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return l.gone[i] })
}

// nearest picks, of the entries that are still there, the one nearest to an index. It returns -1 if there is none.
func (l *entryUndo) nearest(indexes []int, index int) int {
	indexes = l.remaining(indexes)
	if len(indexes) == 0 {
		return -1
	}
	return slices.MinFunc(indexes, func(a, b int) int { return distance(a, index) - distance(b, index) })
}

// takeOut removes an entry that the edit added. One that somebody has changed stays whole.
func (l *entryUndo) takeOut(c entryChange, path string) {
	alike := l.remaining(l.byContent[unordered(c.After.Value)])
	changed := l.nearest(l.byIdentity[c.Identity], c.Index)
	switch {
	case len(alike) > c.Copies:
		l.gone[l.nearest(alike, c.Index)] = true
	case len(alike) > 0:
	case changed >= 0 && l.overwrite && len(l.byIdentity[c.Identity]) == 1:
		l.gone[changed] = true
	case changed >= 0, c.Identity == "" && kindOf(c.After.Value) != scalar:
		// Without a key, an entry that was changed cannot be told from one that was removed.
		l.keep(path, fields.Cell{})
	}
}

// putBack returns the list with the entries that the edit removed, each after the one that it followed.
func (l *entryUndo) putBack(removed []entryChange, path string) []any {
	result := []any{}
	var hashes []string
	for i, entry := range l.list {
		if l.gone[i] {
			continue
		}
		result = append(result, entry)
		if len(removed) > 0 {
			hashes = append(hashes, entryHash(entry, l.guide))
		}
	}
	for _, c := range removed {
		alike, sameKey := l.remaining(l.byContent[unordered(c.Before.Value)]), l.remaining(l.byIdentity[c.Identity])
		if len(alike) > c.Copies {
			continue
		}
		// Under a $key, an entry with the same key has taken this one's place. Without one, two entries may share a name.
		if len(alike) == 0 && len(sameKey) > 0 && l.guide != nil && len(l.guide.keys) > 0 {
			if i := slices.Index(hashes, shortHash(c.Identity)); l.overwrite && i >= 0 {
				result[i] = c.Before.Value
			} else {
				l.keep(path+c.step(l.secret), c.Before.Cell())
			}
			continue
		}
		at := min(max(c.Index, 0), len(result))
		if i := slices.Index(hashes, c.Follows); i >= 0 && (at == 0 || hashes[at-1] != c.Follows) {
			at = i + 1
		}
		result, hashes = slices.Insert(result, at, c.Before.Value), slices.Insert(hashes, at, entryHash(c.Before.Value, l.guide))
	}
	return result
}
