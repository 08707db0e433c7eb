package policy

import (
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kpatch.io/kpatch/internal/kube/fields"
)

// An address leads to a slot. A step is the key of a map, unless it has an entry.
type address []addressStep

type addressStep struct {
	key   string
	entry *match
}

func readAddress(where string) (address, error) {
	var steps address
	for _, written := range strings.Split(where, stepSeparator)[1:] {
		step, err := readStep(unescape(written, textEscapes))
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	if len(steps) == 0 {
		return nil, errUnreadable
	}
	return steps, nil
}

func readStep(step string) (addressStep, error) {
	if key, isField := strings.CutPrefix(step, fieldStep); isField {
		return addressStep{key: key}, nil
	}
	m := match{exact: strings.HasPrefix(step, valueStep)}
	if !m.exact && !strings.HasPrefix(step, entryStep) || utiljson.Unmarshal([]byte(step[len(entryStep):]), &m.given) != nil {
		return addressStep{}, errUnreadable
	}
	return addressStep{entry: &m}, nil
}

func (a address) String() string {
	return strings.TrimPrefix(strings.Join(each(a, func(step addressStep) string {
		if step.entry != nil {
			return step.entry.String()
		}
		return "." + step.key
	}), ""), ".")
}

func (a address) find(v fields.Cell) fields.Cell {
	for _, step := range a {
		if step.entry != nil {
			v = step.entry.find(v)
		} else {
			v = v.Key(step.key)
		}
	}
	return v
}

// with returns a copy of v with another value at the address. A new entry goes to a position.
// Only the map or list directly around the value is created where it is absent, and a list goes with its last entry.
func (a address) with(v, value fields.Cell, position int) fields.Cell {
	if len(a) == 0 {
		return value
	}
	step, rest := a[0], a[1:]
	if !v.Present && len(rest) > 0 || step.entry != nil && len(rest) > 0 && !step.entry.find(v).Present {
		return v
	}
	if step.entry == nil {
		content := map[string]any{}
		existing, _ := v.Value.(map[string]any)
		maps.Copy(content, existing)
		if below := rest.with(v.Key(step.key), value, position); below.Present {
			content[step.key] = below.Value
		} else {
			delete(content, step.key)
		}
		return fields.Holding(content)
	}
	entries := slices.Clone(v.Entries())
	switch i := slices.IndexFunc(entries, step.entry.holdsFor); {
	case i < 0 && value.Present:
		entries = slices.Insert(entries, min(position, len(entries)), value.Value)
	case i < 0:
	case len(rest) == 0 && !value.Present:
		entries = slices.Delete(entries, i, i+1)
	default:
		entries[i] = rest.with(fields.Holding(entries[i]), value, position).Value
	}
	return fields.Cell{Present: len(entries) > 0, Value: entries}
}

// Overlap returns a field, list or string that two programs both change, given their Fields.
func Overlap(a, b []string) (field string, shared bool) {
	for _, ours := range a {
		for _, theirs := range b {
			first, second := strings.Split(ours, stepSeparator), strings.Split(theirs, stepSeparator)
			n := min(len(first), len(second))
			if slices.EqualFunc(first[:n], second[:n], mayMeet) {
				return addressOfField(first).String(), true
			}
		}
	}
	return "", false
}

// mayMeet reports whether two steps may lead to the same place. Entries differ only if they disagree on a field.
func mayMeet(a, b string) bool {
	first, firstErr := readStep(unescape(a, textEscapes))
	second, secondErr := readStep(unescape(b, textEscapes))
	if firstErr != nil || secondErr != nil {
		return true
	}
	if first.entry == nil || second.entry == nil || !fields.IsCollection(first.entry.given) {
		return a == b
	}
	ours, _ := first.entry.given.(map[string]any)
	for key, v := range ours {
		if theirs := fields.Holding(second.entry.given).Key(key); theirs.Present && !fields.Equal(v, theirs.Value) {
			return false
		}
	}
	return true
}

// addressOfField reads the steps of one of Program.Fields.
func addressOfField(steps []string) address {
	return each(steps, func(written string) addressStep {
		step, err := readStep(unescape(written, textEscapes))
		if err != nil {
			return addressStep{entry: &match{given: map[string]any{"name": anyEntry}}}
		}
		return step
	})
}
