package undo

import (
	"cmp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
)

// Credentials lists the credentials among the values of a record, whether or not it would store them.
func (r *Record) Credentials() []string {
	var found []string
	for _, f := range r.Fields {
		if f.Form == fields.List {
			continue
		}
		for _, v := range []any{f.Before.Value, f.After.Value, f.Edit} {
			if v != nil {
				found = append(found, credential.In(inPlace(f.Path, v))...)
			}
		}
		found = append(found, credential.Moved(f.Before.Value, f.After.Value)...)
		if r.movesToSecret(f.Path) {
			found = append(found, f.texts()...)
		}
		if f.Text != nil {
			for _, part := range f.Text.Parts() {
				name := part.Path[strings.LastIndex(part.Path, ".")+1:]
				found = append(found, credential.In([]any{map[string]any{name: part.Before.Value}, map[string]any{name: part.After.Value}})...)
			}
		}
	}
	return found
}

func (f *Field) texts() []string {
	var texts []string
	for _, cell := range []fields.Cell{f.Before, f.After} {
		if text, _ := cell.Value.(string); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// inPlace returns a value with as much of the object around it as tells whether it is a credential.
func inPlace(path fields.Path, v any) any {
	for ; path != ""; path = path.Parent() {
		if !path.IsEntry() {
			v = map[string]any{path.Name(): v}
			continue
		}
		entry, _ := v.(map[string]any)
		if _, hasValue := entry["value"]; hasValue {
			entry["name"] = strings.TrimPrefix(fields.DescribeEntry(path.Last()), "name=")
		}
		v = []any{v}
	}
	return v
}

// movesToSecret reports whether a path leads to the value of an env entry that the patch takes from a Secret.
func (r *Record) movesToSecret(path fields.Path) bool {
	if !path.Parent().IsEntry() || path.Name() != "value" {
		return false
	}
	source := path.Parent().Field("valueFrom")
	whole := r.Field(source)
	return r.Field(source.Field("secretKeyRef")) != nil || len(r.beneath(source.Field("secretKeyRef"))) > 0 ||
		whole != nil && whole.After.Key("secretKeyRef").Present
}

// StoresCredential reports whether a record of this state would hold a credential. earlier is the object before the write.
func (s State) StoresCredential(record *Record, earlier State) bool {
	candidates := record.Credentials()
	for _, f := range record.Fields {
		if f.Text != nil {
			// An edit keeps some of the text around it.
			around := []any{inPlace(f.Path, f.In(earlier.Content).Value), inPlace(f.Path, f.In(s.Content).Value)}
			text := encode(f.Text)
			if slices.ContainsFunc(credential.In(around), func(found string) bool { return credential.AppearsIn(text, inJSON(found)) }) {
				return true
			}
		}
	}
	if record.Patch != nil {
		candidates = append(candidates, credential.In(string(record.Patch))...)
	}
	if len(candidates) == 0 {
		return false
	}
	// A kept text is no reason for a companion: it is left out instead.
	bare := *record
	bare.History = History{}
	text := bare.WithValues()
	return slices.ContainsFunc(candidates, func(found string) bool {
		firstLine, _, _ := strings.Cut(found, "\n")
		return strings.Contains(text, inJSON(firstLine))
	})
}

// HasMovedValueOf reports whether a record holds a value that another patch has replaced by a reference to a Secret.
func (r *Record) HasMovedValueOf(other *Record) bool {
	return slices.ContainsFunc(r.Fields, func(f Field) bool { return len(f.texts()) > 0 && other.movesToSecret(f.Path) })
}

// MarkCredentials notes which fields have been given one of these values, for the runs that will not know them.
// What an earlier version has merged in stays there if its record has no values, and so does its mark.
func (r *Record) MarkCredentials(values []string, earlier *Record) {
	r.Fields = slices.Clone(r.Fields)
	for i, f := range r.Fields {
		if !f.Asked() || !f.IsValue() {
			continue
		}
		given := f.After.Value
		if f.Intent == Merge {
			given = []any{f.Edit, f.Text}
		}
		text := encode(given)
		stays := earlier != nil && earlier.ValuesMissing && f.Intent == Merge && cmp.Or(earlier.Field(f.Path), &Field{}).HasCredential
		r.Fields[i].HasCredential = stays || slices.ContainsFunc(values, func(value string) bool {
			return strings.Contains(text, inJSON(credential.FirstLine(value)))
		})
	}
}

// ReachesCredentialOf reports whether a record keeps a value at or around a field to which an earlier patch has given a credential.
func (r *Record) ReachesCredentialOf(other *Record) bool {
	return (r.Manager != other.Manager || other.ValuesMissing) && r.Sequence > other.Sequence && slices.ContainsFunc(other.Fields, func(theirs Field) bool {
		return theirs.HasCredential && slices.ContainsFunc(r.Fields, func(f Field) bool {
			return f.Intent != Displace && (f.Path == theirs.Path || f.IsValue() && theirs.Path.Within(f.Path))
		})
	})
}

// MarkedCredentials returns the strings that patches have set to a credential, and that they still own.
func (s State) MarkedCredentials() (found []string) {
	for _, record := range s.Records {
		for _, f := range record.Fields {
			if !f.HasCredential || f.Intent != Set || !s.Owners[f.Path].Has(record.Owner()) {
				continue
			}
			if text, isText := f.In(s.Content).Value.(string); isText {
				found = append(found, text)
			}
		}
	}
	return found
}

// NamedCredentials returns those that patches have put into the object, and that nothing in it shows to be such.
// Where a record does not list them, the whole string or each entry of the list that holds one stands in.
func (s State) NamedCredentials() (found []string) {
	for _, record := range s.Records {
		found = append(found, record.History.Credentials...)
		for _, f := range record.Fields {
			if !f.HasCredential || len(record.History.Credentials) > 0 {
				continue
			}
			live := f.In(s.Content)
			for _, v := range append(slices.Clip(live.Entries()), live.Value) {
				if text, isText := v.(string); isText {
					found = append(found, text)
				}
			}
		}
	}
	return found
}

// inJSON spells a text as it stands inside a stored record.
func inJSON(text string) string {
	quoted := encode(text)
	return quoted[1 : len(quoted)-1]
}
