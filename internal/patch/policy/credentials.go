package policy

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
)

// Credentials returns those that an object's pins remember, also as the memory spells them.
// An owner can put one into a field after it has been pinned, and nothing else in the object then shows that it is one.
func Credentials(obj map[string]any) []string {
	var found []string
	for _, id := range IDs(obj) {
		if memory, _, err := Read(obj, id); err == nil && len(memory.records) > 0 {
			for _, secret := range credential.In(memory.Restore(obj)) {
				found = append(found, secret, escape(secret, textEscapes))
			}
		}
	}
	return found
}

// checkCredentials keeps credentials out of the policy and the memory, whether the patch changes them or only comes near them.
func (r review) checkCredentials(all slots, result map[string]any, quoted []any) {
	before, after := slices.Sorted(slices.Values(credential.In(r.Base))), slices.Sorted(slices.Values(credential.In(result)))
	if len(r.Patch.Credentials)+len(credential.In(r.Patch.Body))+len(credential.Moved(r.Base, result)) > 0 || !slices.Equal(before, after) {
		r.refuse(nil, "it changes a credential, and a policy and its memory are readable")
		return
	}
	copied := slices.Clone(quoted)
	for _, s := range all {
		// These remember a whole value. Words and lines remember only what the patch spells or removes.
		if s.kind == valueSlot || s.kind == removedSlot {
			copied = append(copied, valuesAt(fields.Holding(r.Base), append(slices.Clone(s.in.steps), s.step))...)
		}
	}
	if slices.ContainsFunc(before, func(secret string) bool { return holdsPartOf(copied, secret) }) {
		r.refuse(nil, "a credential stands in or beside what it changes, and would be copied into a policy or its memory, which are readable")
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
