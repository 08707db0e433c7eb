package undo

import (
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// A string that a patch edits is a merged value, like a list that it adds entries to. But its record has only hashes
// of the whole string, so the earlier value has to be worked out from the one that is there.

// goesPartByPart reports whether a field is an edited string that the reversal has to work out.
func (r *reversal) goesPartByPart(f *Field) bool {
	if f.Text == nil || !f.Changed() || r.KeepValues || f.Unknown {
		return false
	}
	if isGivenUp := !f.Before.Present && r.record.Field(f.Path).Before.Present; isGivenUp {
		return false
	}
	edits, whole := r.laterOn(f.Path)
	if r.wholeAround(f.Path) != "" && len(edits) == 0 && whole == nil {
		return false
	}
	// A string that the patch made, or that a rollback still has in hand, goes back like any value if nothing has changed it since.
	return f.Before.Sum != "" || len(edits) > 0 || !r.textUnder(whole, f).Equal(f.After)
}

// laterOn returns the later patches that edit a string, up to the first that sets or removes all of it.
func (r *reversal) laterOn(path fields.Path) (edits []*Record, whole *Field) {
	for _, later := range r.later {
		switch link := later.Field(path); {
		case link == nil || link.Intent == Displace || link.Intent == Merge && link.Unknown:
		case link.Text == nil:
			return edits, link
		default:
			edits = append(edits, later)
		}
	}
	return edits, nil
}

// textUnder returns a string as the patch that overwrote it found it, or with no such patch as it is.
func (r *reversal) textUnder(whole, f *Field) fields.Cell {
	live := f.FoundBy(r.content)
	if whole == nil || whole.Before.Equal(live) {
		return live
	}
	return whole.Before
}

// restoreText takes an edit out of a string, and out of what the later patches remember of that string.
func (r *reversal) restoreText(f *Field) outcome {
	edits, whole := r.laterOn(f.Path)
	found := r.textUnder(whole, f)
	// Before is set to After, so that replayLater moves ownership only.
	owned := *f
	owned.Before = f.After
	out := r.replayLater(&owned)

	var later []*textedit.Edit
	for _, record := range edits {
		later = append(later, record.Field(f.Path).Text)
	}
	reverted := expand.TextEditor().Revert(f.Text, found, later, r.Overwrite)
	var neededBy []string
	for i, redone := range reverted.Later {
		link := edits[i].Field(f.Path)
		link.Text, link.Before, link.After = redone.Edit, redone.Before, redone.After
		if redone.Inherits {
			neededBy = append(neededBy, edits[i].Manager)
		}
	}
	others := r.others(f)
	switch {
	case whole != nil:
		if !whole.Unknown {
			whole.Before = reverted.Value
		}
		if !f.Path.WithinAny(r.untouchable) {
			r.leave(f, out, f.FoundBy(r.content))
		}
		return out
	case f.Path.WithinAny(r.untouchable):
		return out
	case !found.Present && f.Before.Present:
		r.keep(f.Path, SetByOthers, nil)
	case len(reverted.Kept) > 0:
		r.kept = append(r.kept, KeptField{Path: f.Path, Why: PartlyEdited, Managers: others.Managers(), Parts: reverted.Kept})
	case len(neededBy) > 0:
		r.keep(f.Path, NeededByPatch, neededBy)
	}
	if !reverted.Value.Present {
		r.remove(f.Path)
	} else if r.content.Put(f.Path, reverted.Value.Value) && len(others) == 0 {
		r.giveBack(f, out)
	}
	return out
}

// redoText returns what an edit makes of another earlier string, and records that. If the edit does not fit
// that string, the field keeps the value that it has, and from then on counts as set whole.
func (f *Field) redoText(before fields.Cell) fields.Cell {
	after, edit, err := expand.TextEditor().Apply(f.Text.Directive, before)
	f.Text = edit
	if err != nil {
		f.Intent = Set
		return f.After
	}
	return after
}

// textBefore returns an edited string without any part of the edit, whoever has changed that since.
func (f *Field) textBefore(content map[string]any) (value fields.Cell, known bool) {
	live := f.In(content)
	reverted := expand.TextEditor().Revert(f.Text, live, nil, true)
	return reverted.Value, live.Present && len(reverted.Kept) == 0
}

// asksTheSameOfText compares the directives of two edited strings. The rest of a string is not the patch's concern.
func (f *Field) asksTheSameOfText(other Field) bool {
	return f.Text != nil && other.Text != nil && fields.Equal(f.Text.Directive, other.Text.Directive)
}
