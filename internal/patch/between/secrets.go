package between

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

var secretData = fields.At("data")

func credentialsIn(in Input) *object.Redactor {
	before, after := in.Before, in.After
	if in.Ref.IsSecret() {
		// Its values are secret by their place. A short one, such as "web", would make every label with that word look secret too.
		before, after = map[string]any{"metadata": before["metadata"]}, map[string]any{"metadata": after["metadata"]}
	}
	known := &object.Redactor{}
	known.Add(slices.Concat(credential.In(before), credential.In(after), credential.Moved(before, after), in.Credentials)...)
	return known
}

// noticingSecrets returns the patch for a field, and notes the field if that patch shows a credential.
func (d *describer) noticingSecrets(at place, part any) fields.Cell {
	if !at.inValue && !at.path.IsKey() && d.showsCredential(part) {
		d.secrets = append(d.secrets, at.path)
	}
	return fields.Holding(part)
}

// unquoter takes the backslashes out of a regular expression that stands for a plain text.
var unquoter = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\`, "", "$$", "$")

func (d *describer) showsCredential(part any) (shows bool) {
	fields.Scalars(part, ".", func(_ string, v any) {
		text, _ := v.(string)
		for _, spelling := range []string{text, unquoter.Replace(text)} {
			shows = shows || d.credentials.Redact(spelling) != spelling
		}
	})
	return shows
}

// changedSecretValues lists the keys of a Secret that get a new value.
func changedSecretValues(before, after map[string]any) (paths []fields.Path) {
	old, changed := fields.ValueAt(before, secretData), fields.ValueAt(after, secretData)
	for _, key := range keysOfBoth(old, changed) {
		if changed.Key(key).Present && !changed.Key(key).Equal(old.Key(key)) {
			paths = append(paths, secretData.Field(key))
		}
	}
	return paths
}

// withStringData returns copies of two versions of a Secret, in which each changed value that is text stands decoded under stringData.
func withStringData(before, after map[string]any) (map[string]any, map[string]any) {
	before, after = runtime.DeepCopyJSON(before), runtime.DeepCopyJSON(after)
	for _, path := range changedSecretValues(before, after) {
		plainPath := fields.At("stringData", path.Name())
		changed, isText := decoded(fields.ValueAt(after, path))
		if !isText {
			continue
		}
		if old, wasText := decoded(fields.ValueAt(before, path)); wasText {
			fields.Put(before, plainPath, old)
		}
		fields.Put(after, plainPath, changed)
		fields.Delete(before, path)
		fields.Delete(after, path)
	}
	return before, after
}

func decoded(value fields.Cell) (text string, isText bool) {
	encoded, isString := value.Value.(string)
	plain, err := base64.StdEncoding.DecodeString(encoded)
	return string(plain), isString && err == nil && utf8.Valid(plain)
}

// leaveOut gives some fields of After the values that they have in Before.
func (d *describer) leaveOut(paths []fields.Path) {
	for _, path := range paths {
		if was := fields.ValueAt(d.before, path); was.Present {
			fields.Put(d.after, path, was.Value)
			continue
		}
		// A new variable without its value would be an empty one, and a new map without its only key says nothing.
		for parent := path.Parent(); !fields.ValueAt(d.before, parent).Present; parent = path.Parent() {
			content, _ := fields.ValueAt(d.after, parent).Value.(map[string]any)
			if len(content) != 1 && (!parent.IsEntry() || path.Name() != "value") {
				break
			}
			path = parent
		}
		fields.Delete(d.after, path)
	}
}
