package policy

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
)

// checkCredentials keeps credentials out of the policy and the memory, whether the patch changes them or only comes near them.
func (c *compiler) checkCredentials() {
	before, after := slices.Sorted(slices.Values(credential.In(c.Base))), slices.Sorted(slices.Values(credential.In(c.result)))
	if len(credential.In(c.Patch.Body))+len(credential.Moved(c.Base, c.result)) > 0 || !slices.Equal(before, after) {
		c.refuse(nil, "it changes a credential, and a policy and its memory are readable")
		return
	}
	copied := slices.Clone(c.quoted)
	for _, s := range c.slots {
		// These remember a whole value. Words and lines remember only what the patch spells or removes.
		if s.kind == valueSlot || s.kind == removedSlot {
			copied = append(copied, valuesAt(fields.Holding(c.Base), append(slices.Clone(s.in.steps), s.step))...)
		}
	}
	if slices.ContainsFunc(before, func(secret string) bool { return holdsPartOf(copied, secret) }) {
		c.refuse(nil, "a credential stands in or beside what it changes, and would be copied into a policy or its memory, which are readable")
	}
}

// valuesAt follows some steps, and at a wildcard every entry.
func valuesAt(v fields.Cell, steps []string) []any {
	if !v.Present {
		return nil
	}
	if len(steps) == 0 {
		return []any{v.Value}
	}
	if step, err := readStep(steps[0]); err == nil {
		return valuesAt(address{step}.find(v), steps[1:])
	}
	return slices.Concat(each(v.Entries(), func(entry any) []any { return valuesAt(fields.Holding(entry), steps[1:]) })...)
}

// holdsPartOf reports whether a string in v has any line of a credential, since a hunk may cut a private key anywhere.
func holdsPartOf(v any, secret string) (found bool) {
	fields.Scalars(v, "", func(_ string, scalar any) {
		content, _ := scalar.(string)
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			found = found || line != "" && strings.Contains(content, line)
		}
	})
	return found
}
