package policy

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
)

func (c *compiler) mapping(p place, m *patch.Map) {
	if m.Verb == fields.VerbReplace {
		c.replaceMap(p, m)
		return
	}
	for _, key := range m.Names() {
		name := patch.FieldName(key)
		c.field(p, name, m.Fields[key])
		// The server keeps a field and its older name equal, but only after admission.
		if field, alias := kinds.Alias(c.kind); p.key(name).name == strings.Join(field, ".") && m.Fields[alias[len(alias)-1]] == nil {
			c.field(p, alias[len(alias)-1], m.Fields[key])
		}
		// What the server fills in because of the change has to go with it.
		for _, dependent := range kinds.DefaultedFrom(c.kind, p.name, name) {
			if m.Fields[dependent] == nil {
				c.slots = append(c.slots, fieldSlot(p, dependent))
			}
		}
	}
}

func (c *compiler) field(p place, key string, n patch.Node) {
	if isSetWhole(p, key, n) {
		v := c.whole(n)
		if !canBeMergedInto(p, key, v) {
			s := setSlot(p, key, v)
			s.entryStart = entryStartOf(key, v)
			c.slots = append(c.slots, s)
			return
		}
		n = asReplacement(n)
	}
	switch n := n.(type) {
	case *patch.Removal:
		c.slots = append(c.slots, removeSlot(p, key))
	case *patch.Map:
		c.mapping(c.enterMap(p, key, n), n)
	case *patch.List:
		below := c.enter(p, key, emptyList)
		below.inAtomic = p.inAtomic || !below.schema.MergesEntries()
		c.list(below, n)
	case *patch.Directive:
		c.directive(p, key, n)
	}
}

// isSetWhole reports whether a part of a patch is the very value of its field.
func isSetWhole(p place, key string, n patch.Node) bool {
	switch t := p.schema.Field(key); n := n.(type) {
	case *patch.Map:
		sample := p.key(key).sample
		_, sampleIsMap := sample.Value.(map[string]any)
		return n.Verb == fields.VerbReplace || sample.Value != nil && !sampleIsMap || !p.inAtomic && !t.MergesKeys() && !fields.HasDirective(n.Data()) && !patch.Any(n, isDirective)
	case *patch.List:
		return n.Verb == fields.VerbReplace || !t.MergesEntries() && n.Verb == "" && len(n.Deletions) == 0
	case *patch.Scalar:
		return true
	}
	return false
}

func isDirective(n patch.Node) bool {
	_, is := n.(*patch.Directive)
	return is
}

// whole returns a part of a patch as a value.
func (c *compiler) whole(n patch.Node) any {
	if patch.Any(n, func(n patch.Node) bool { return isDirective(n) || patch.VerbOf(n) == fields.VerbUpdate }) {
		c.refuse(n, "a directive stands inside a value that is set as a whole")
	}
	return fields.Plain(patch.Unescaped(n.Data()))
}

func (c *compiler) enterMap(p place, key string, m *patch.Map) place {
	t, whenAbsent := p.schema.Field(key), expr("")
	content, creates := seed(m)
	isInSample, isNeeded := p.key(key).sample.Present, false
	switch {
	case len(p.key(key).keys) > 0:
		// It holds the key of its entry, and so comes and goes with that.
	case t.HasAnyKeys() && kinds.IsBuiltin(c.kind) && !slices.ContainsFunc(patch.Children(m), holdsSlots):
		whenAbsent = emptyMap
	case creates && t.HasAnyKeys():
		c.slots = append(c.slots, createSlot(holderSlot, p, key, content))
	case isInSample && kinds.IsAlwaysThere(c.kind, key):
	case creates && isInSample && m.Verb != fields.VerbReplace && !kinds.HasOnlyOptionalFields(key):
		// The patch's part alone may lack a field that the server demands, such as the port of a probe.
		isNeeded = true
	case creates:
		c.slots = append(c.slots, createSlot(createdSlot, p, key, content))
	}
	below := c.enter(p, key, whenAbsent)
	below.inAtomic = p.inAtomic || !t.MergesKeys()
	if isNeeded {
		c.require(below.all.isEmpty(), below.name+" is gone")
	}
	return below
}

// holdsSlots reports whether a part of a patch reaches beneath its field.
func holdsSlots(n patch.Node) bool {
	if d, isDirective := n.(*patch.Directive); isDirective {
		_, isDefault := d.Action.(patch.Default)
		return !isDefault
	}
	return len(patch.Children(n)) > 0
}

func (c *compiler) directive(p place, key string, d *patch.Directive) {
	switch action := d.Action.(type) {
	case patch.Default:
		v := c.whole(d.Argument)
		s := defaultSlot(p, key, v)
		s.yield = yieldOf(s, key, v)
		c.slots = append(c.slots, s)
	case patch.Regex:
		c.regex(p, key, d, action.Replacer)
	case patch.TextEdit:
		c.editText(p, key, d, action.Directive)
	default:
		c.refuse(d, "a policy cannot evaluate %s", d.Word)
	}
}

// seed returns what a part of a patch makes of nothing, and false if that is nothing.
func seed(n patch.Node) (any, bool) {
	switch n := n.(type) {
	case *patch.Scalar:
		return n.Data(), true
	case *patch.Directive:
		if edit, isEdit := n.Action.(patch.TextEdit); isEdit {
			return seedText(edit.Directive)
		}
		if _, isDefault := n.Action.(patch.Default); isDefault {
			return seed(n.Argument)
		}
	case *patch.Map:
		content := map[string]any{}
		for key, part := range n.Fields {
			if v, creates := seed(part); creates {
				content[patch.FieldName(key)] = v
			}
		}
		return content, len(content) > 0 || len(n.Fields) == 0 || n.Verb == fields.VerbReplace
	case *patch.List:
		entries := []any{}
		for _, entry := range n.Entries {
			if v, creates := seed(entry); creates && mayAdd(entry) {
				entries = append(entries, v)
			}
		}
		return entries, len(entries) > 0 || n.Verb == fields.VerbReplace
	}
	return nil, false
}

// mayAdd reports whether an entry of a patch is added to a list that lacks it. One that only removes or edits is not.
func mayAdd(entry patch.Node) bool {
	m, isMap := entry.(*patch.Map)
	if !isMap {
		return true
	}
	content, _ := seed(m)
	kept, _ := content.(map[string]any)
	return m.Verb != fields.VerbUpdate && !fields.IsWildcard(m.Data()) && (len(kept) > 1 || len(kept) == len(m.Fields))
}
