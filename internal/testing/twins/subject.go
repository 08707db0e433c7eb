// Package twins plays random histories in which patches and other writers take turns on an object, while its twin gets
// everybody's writes but the patches'. It judges each step, and the end, by comparing the two.
// It shares no code with what it judges: it reads objects and managedFields by itself.
package twins

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/testing/simulate"
)

// A Subject is a kind of object, and the pieces that its histories are made of. Pieces are YAML, and each # in one
// becomes a random digit from 1 to 3. The pieces of one group exclude each other.
//
// A path names a field by its steps, as in spec/containers/[app]/image. A list entry is named by its key,
// or by its JSON without quotes if the list has none.
type Subject struct {
	// Base is what the owner always applies.
	Base string
	// Options are the groups from which the owner picks one piece or none, and picks again as it carries on.
	Options [][]string
	// CoOwned is a part of Base that a second manager may apply too.
	CoOwned string
	// Edits are what a controller does: "set PATH VALUE", "add LIST ENTRY" or "remove PATH".
	Edits []string
	// Pieces are the groups that patches are joined from.
	Pieces [][]string
	// Forms are patches that cannot be joined with others.
	Forms []Patch

	// Keys gives the key field of each list that the server merges by entry, by the list's name. For a set it is "".
	Keys map[string]string
	// AtomicMaps names the atomic maps.
	AtomicMaps []string
	// Texts names the strings that count as atomic lists of their lines.
	Texts []string
	// Linked holds the paths beneath which a change to one field may change others.
	Linked []string
	// Beside is set for a kind whose records live beside the object, so that no patch may add an annotation to it.
	Beside bool
	// Ignored holds the JSON pointers that Flux is told to ignore. With any, Flux is the owner in all of the subject's histories.
	Ignored []string
}

// A Patch is one version of a patch.
type Patch struct {
	Text string
	// Type is the value of --type.
	Type string
	// Pinned is set by a history with Mix.Pins.
	Pinned bool
	// Touches holds the paths at or beneath which the patch may change anything. For pieces it is worked out.
	Touches []string

	// values holds what the patch plainly sets, and removed the paths that it sets to null.
	values  leaves
	removed []string
}

func roll(random *rand.Rand, piece string) string {
	for strings.Contains(piece, "#") {
		piece = strings.Replace(piece, "#", strconv.Itoa(1+random.IntN(3)), 1)
	}
	return piece
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// randomPatch is a form, or pieces of up to three groups.
func (s *Subject) randomPatch(random *rand.Rand) Patch {
	if len(s.Forms) > 0 && random.IntN(4) == 0 {
		form := pick(random, s.Forms)
		form.Text = roll(random, form.Text)
		return form
	}
	var pieces []string
	for _, group := range random.Perm(len(s.Pieces))[:1+random.IntN(min(3, len(s.Pieces)))] {
		pieces = append(pieces, roll(random, pick(random, s.Pieces[group])))
	}
	body := join(pieces...)
	patch := Patch{Text: jsonOf(body), values: leaves{}}
	s.readPatch(&patch, "", body)
	return patch
}

// readPatch finds what a patch touches: each value, and each whole map, list or entry that has a directive in it.
func (s *Subject) readPatch(patch *Patch, path string, part any) {
	content, isMap := part.(map[string]any)
	entries, isList := part.([]any)
	key, isKeyed := s.Keys[lastStep(path)]
	switch {
	case isMap && !hasDirective(content):
		for name, below := range content {
			s.readPatch(patch, step(path, name), below)
		}
	case isList && isKeyed && !slices.ContainsFunc(entries, func(entry any) bool { return !namesOneEntry(entry, key) }):
		patch.Touches = append(patch.Touches, step(path, orderStep))
		for _, entry := range entries {
			s.readPatch(patch, step(path, entryStep(entry, key)), entry)
		}
	default:
		patch.Touches = append(patch.Touches, path)
		if part == nil {
			patch.removed = append(patch.removed, path)
		}
		isKey := lastStep(path) == s.Keys[lastStep(parentOf(parentOf(path)))]
		if !isMap && !isList && !isKey && part != nil && !slices.Contains(s.Texts, lastStep(path)) {
			patch.values[path] = jsonOf(part)
		}
	}
}

func hasDirective(content map[string]any) bool {
	for name := range content {
		if strings.HasPrefix(name, "$") {
			return true
		}
	}
	return false
}

func namesOneEntry(entry any, key string) bool {
	content, isMap := entry.(map[string]any)
	return !isMap || content[key] != nil && content[key] != "*"
}

// reach widens what a patch touches by the fields that are linked to it.
func (s *Subject) reach(patch Patch) []string {
	reach := slices.Clone(patch.Touches)
	for _, root := range s.Linked {
		if slices.ContainsFunc(patch.Touches, func(path string) bool { return within(path, root) }) {
			reach = append(reach, root)
		}
	}
	return reach
}

func join(pieces ...string) map[string]any {
	var joined any = map[string]any{}
	for _, piece := range pieces {
		if piece != "" {
			joined = joinValues(joined, simulate.Parse(piece))
		}
	}
	content, _ := joined.(map[string]any)
	return content
}

// joinValues merges maps, and the entries of two lists that have the same name. Other entries are appended.
func joinValues(a, b any) any {
	switch b := b.(type) {
	case map[string]any:
		if a, isMap := a.(map[string]any); isMap {
			for key, v := range b {
				a[key] = joinValues(a[key], v)
			}
			return a
		}
	case []any:
		joined, _ := a.([]any)
		earlier := len(joined)
		for _, entry := range b {
			if i := slices.IndexFunc(joined[:earlier], func(other any) bool { return nameOf(entry) != nil && nameOf(other) == nameOf(entry) }); i >= 0 {
				joined[i] = joinValues(joined[i], entry)
			} else {
				joined = append(joined, entry)
			}
		}
		return joined
	}
	return b
}

func nameOf(entry any) any {
	content, _ := entry.(map[string]any)
	return content["name"]
}

func jsonOf(v any) string {
	// A value that came from JSON always encodes.
	text, _ := json.Marshal(v)
	return string(text)
}

// Wrap puts the same text around each piece.
func Wrap(before, after string, pieces ...string) []string {
	wrapped := make([]string, len(pieces))
	for i, piece := range pieces {
		wrapped[i] = before + piece + after
	}
	return wrapped
}
