package twins

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/testing/simulate"
)

// An edit is one change by a controller.
type edit struct {
	verb, path string
	value      any
}

func parseEdit(text string) edit {
	words := append(strings.SplitN(text, " ", 3), "null")
	return edit{verb: words[0], path: words[1], value: simulate.Parse("value: " + words[2])["value"]}
}

// place is the path of what the edit changes.
func (s *Subject) place(e edit) string {
	if e.verb == "add" {
		return step(e.path, entryStep(e.value, s.Keys[lastStep(e.path)]))
	}
	return e.path
}

// edited changes part of an object in place, and returns it. It makes missing maps and lists, but no list entry on the way.
func (s *Subject) edited(part any, name string, steps []string, e edit) (result any, changed bool) {
	entries, _ := part.([]any)
	key := s.Keys[name]
	find := func(id string) int {
		return slices.IndexFunc(entries, func(entry any) bool { return entryStep(entry, key) == id })
	}
	switch {
	case len(steps) == 0 && e.verb == "add":
		return append(entries, e.value), find(entryStep(e.value, key)) < 0
	case len(steps) == 0:
		return e.value, jsonOf(part) != jsonOf(e.value)
	case strings.HasPrefix(steps[0], "["):
		i := find(steps[0])
		if i < 0 {
			return part, false
		}
		entries[i], changed = s.edited(entries[i], "", steps[1:], e)
		if entries[i] != nil {
			return entries, changed
		}
		return slices.Delete(entries, i, i+1), changed
	}
	content, isMap := part.(map[string]any)
	if !isMap && part != nil {
		return part, false
	}
	below, changed := s.edited(s.linesOf(steps[0], content[steps[0]]), steps[0], steps[1:], e)
	if !changed {
		return part, false
	}
	if content == nil {
		content = map[string]any{}
	}
	content[steps[0]] = s.textOf(steps[0], below)
	if below == nil {
		delete(content, steps[0])
	}
	return content, true
}
