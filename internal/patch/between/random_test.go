package between_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/between"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/render"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

var pairs = flag.Int("pairs", 25, "how many random pairs of objects to try for each kind")

// oddStrings are those that YAML, or kpatch's language, could take for something else.
var oddStrings = []string{
	"", "yes", "~", "null", "1.10", "0644", "1e3", "1:30", "2024-01-01", "a: b", "# a", "- a", "*", "&a", "!a", "'", `"`, `\`, " a", "a ", "a\n", "\na", "a\n\n",
	" a\nb", "a\r\nb\r\n", "\x1b[0m", "é\u2028", "{}", "[a", "<<", "=", "$(A)", "${a}", "::error::a", "---", "a\n---\nb\n",
}

// mixed returns a with some of its parts dropped, moved, or taken from b.
func mixed(random *rand.Rand, t fields.Type, a, b any) any {
	switch a := a.(type) {
	case map[string]any:
		other, _ := b.(map[string]any)
		content := maps.Clone(a)
		for _, key := range slices.Sorted(maps.Keys(other)) {
			if a[key] == nil && random.IntN(4) == 0 {
				content[key] = other[key]
			}
		}
		for _, key := range slices.Sorted(maps.Keys(a)) {
			if content[key] = mixed(random, t.Field(key), a[key], other[key]); random.IntN(15) == 0 {
				delete(content, key)
			}
		}
		if t.HasAnyKeys() && random.IntN(4) == 0 {
			content[[]string{"a", "y", "1", "$ref", "$default", "$$a", "a/b.c"}[random.IntN(7)]] = oddStrings[random.IntN(len(oddStrings))]
		}
		return content
	case []any:
		return mixedList(random, t, a, fields.Holding(b).Entries())
	}
	if b != nil && random.IntN(3) == 0 {
		return b
	}
	return a
}

func mixedList(random *rand.Rand, t fields.Type, a, b []any) []any {
	identity := func(entry any) string {
		if t.MergesEntries() {
			return string(t.EntryPath("", entry))
		}
		return fields.Identity(entry, []string{"name", "host", "key"})
	}
	list := []any{}
	for _, entry := range a {
		changed := entry
		if i := slices.IndexFunc(b, func(other any) bool { return identity(other) == identity(entry) }); i >= 0 {
			changed = mixed(random, t.Entry(), entry, b[i])
		}
		if identity(changed) == identity(entry) && random.IntN(8) > 0 {
			list = append(list, changed)
		}
	}
	for _, entry := range b {
		if !slices.ContainsFunc(list, func(other any) bool { return identity(other) == identity(entry) }) && random.IntN(3) == 0 {
			list = slices.Insert(list, min(random.IntN(2*len(list)+1), len(list)), entry)
		}
	}
	if random.IntN(12) == 0 {
		slices.Reverse(list)
	}
	return list
}

// rendered puts a patch on a manifest as the command render does, and returns it as the server would store it.
func rendered(t *testing.T, in between.Input, patch string, content map[string]any) map[string]any {
	t.Helper()
	manifestOf := runtime.DeepCopyJSON(content)
	manifestOf["apiVersion"], manifestOf["kind"] = in.Ref.APIVersion, in.Ref.Kind
	fields.Put(manifestOf, fields.At("metadata", "name"), in.Ref.Name)
	text := fields.JSON(manifestOf) + "\n"
	if in.Ref.Kind == "Gizmo" {
		text += "---\n" + randompatch.GizmoDefinition
	}
	stream, err := render.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if patch != "" {
		patches, err := manifest.Read(manifest.Input{Inline: []string{patch}})
		if err != nil {
			t.Fatalf("%v\n%s", err, patch)
		}
		step := &render.Step{Patch: patches[0], Object: stream.Objects()[0]}
		if text = stream.Render([]*render.Step{step}, nil); step.Err != nil {
			t.Fatalf("%v\n%s", step.Err, patch)
		}
	}
	var result map[string]any
	text, _, _ = strings.Cut(text, "\n---\n")
	if err := yaml.Unmarshal([]byte(text), &result); err != nil {
		t.Fatal(err)
	}
	return withoutImplied(result).(map[string]any)
}

// withoutImplied drops the default protocol, and the lists and maps that go with their last entry.
func withoutImplied(v any) any {
	content, _ := v.(map[string]any)
	for key, part := range content {
		_, isList := withoutImplied(part).([]any)
		if part == "TCP" || fields.IsEmpty(part) && (isList || slices.Contains([]string{"labels", "annotations", "data", "binaryData", "limits", "requests"}, key)) {
			delete(content, key)
		}
	}
	for _, entry := range fields.Holding(v).Entries() {
		withoutImplied(entry)
	}
	return v
}

// withUnrelatedChanges adds a label, and a first entry to the lists of containers and members that both versions have.
func withUnrelatedChanges(in between.Input, content map[string]any) map[string]any {
	content = runtime.DeepCopyJSON(content)
	fields.Put(content, fields.At("metadata", "labels", "unrelated"), "a")
	for _, path := range []fields.Path{fields.At("spec", "template", "spec", "containers"), fields.At("spec", "members")} {
		before, after := fields.ValueAt(in.Before, path), fields.ValueAt(in.After, path)
		if before.Present && after.Present && !hasToBeSetWhole(before.Entries(), after.Entries()) {
			fields.Put(content, path, append([]any{map[string]any{"name": "unrelated"}}, fields.ValueAt(content, path).Entries()...))
		}
	}
	return content
}

// hasToBeSetWhole holds for the one change that no merge can make: a patch that only removes fields from an entry does not send that entry,
// and so can neither move it nor put a new one before it.
func hasToBeSetWhole(before, after []any) bool {
	oldPlace := func(entry any) int {
		return slices.IndexFunc(before, func(old any) bool { return fields.NameOf(old) == fields.NameOf(entry) })
	}
	for i, entry := range after {
		place := oldPlace(entry)
		if place < 0 || fields.Equal(before[place], entry) || !isPartOf(entry, before[place]) {
			continue
		}
		cameLater := func(other any) bool { return oldPlace(other) < 0 || oldPlace(other) > place }
		cameEarlier := func(other any) bool { return oldPlace(other) >= 0 && oldPlace(other) < place }
		if slices.ContainsFunc(after[:i], cameLater) || slices.ContainsFunc(after[i+1:], cameEarlier) {
			return true
		}
	}
	return false
}

func isPartOf(part, whole any) bool {
	content, isMap := part.(map[string]any)
	for key, below := range content {
		if !isPartOf(below, fields.Holding(whole).Key(key).Value) {
			return false
		}
	}
	for _, entry := range fields.Holding(part).Entries() {
		if !slices.ContainsFunc(fields.Holding(whole).Entries(), func(other any) bool { return isPartOf(entry, other) }) {
			return false
		}
	}
	return isMap && whole != nil || fields.Holding(part).Entries() != nil || fields.Equal(part, whole)
}

func TestRandomPairsOfObjects(t *testing.T) {
	for _, kind := range randompatch.Kinds() {
		// Two ports of a Service cannot have one name.
		original, other := simulate.Parse(kind.Original), simulate.Parse(strings.Replace(kind.Other, "{name: dns, port: 53, t", "{name: dns-tcp, port: 53, t", 1))
		sample := inputFor(t, original, other)
		for seed := range *pairs {
			t.Run(fmt.Sprint(kind.Resource.Resource, "/", seed), func(t *testing.T) {
				random, root := rand.New(rand.NewPCG(uint64(seed), 0)), sample.Schema.Root()
				before := mixed(random, root, sample.Before, sample.After).(map[string]any)
				after := mixed(random, root, before, []any{sample.Before, sample.After}[seed%2]).(map[string]any)
				before["apiVersion"], before["kind"] = sample.Ref.APIVersion, sample.Ref.Kind
				in := inputFor(t, before, after)
				result, err := between.Patch(in)
				if err != nil || strings.Contains(result.Text, "$jsonPatch") {
					t.Fatalf("%v\n%s\nfrom %s\nto %s", err, result.Text, fields.JSON(in.Before), fields.JSON(in.After))
				}
				for _, pair := range [][2]map[string]any{
					{in.Before, in.After}, {in.After, in.After}, {withUnrelatedChanges(in, in.Before), withUnrelatedChanges(in, in.After)},
				} {
					if diff := cmp.Diff(rendered(t, in, "", pair[1]), rendered(t, in, result.Text, pair[0])); diff != "" {
						t.Fatalf("%s\n%s", result.Text, diff)
					}
				}
			})
		}
	}
}

// TestRandomEditsOfTexts changes a few lines of a long text. The patch names no other, and lets a change elsewhere stand.
func TestRandomEditsOfTexts(t *testing.T) {
	for _, form := range []string{"key%d=%d", "key%d: %d", "    key%d %d;", "key%d = %d\r"} {
		for seed := range *pairs {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			line := func(key int) string { return fmt.Sprintf(form+"\n", key, random.IntN(1000)) }
			var before, after string
			for key := range 12 {
				old := line(key)
				before, after = before+old, after+[]string{old, "", line(key), old + line(key+100)}[max(random.IntN(20)-16, 0)]
			}
			neighbour := line(51)
			start, changedStart := line(50)+neighbour, line(50)+line(52)+neighbour
			holding := func(text string) map[string]any {
				return map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"f": text}}
			}
			in := inputFor(t, holding(start+before), holding(start+after))
			result, err := between.Patch(in)
			if err != nil || strings.Contains(result.Text, "key50") {
				t.Fatalf("seed %d: %v\n%s", seed, err, result.Text)
			}
			if got := fields.ValueAt(rendered(t, in, result.Text, holding(changedStart+before)), fields.At("data", "f")).Value; got != changedStart+after {
				t.Fatalf("seed %d: the patch\n%s\ngives\n%s\nwant\n%s", seed, result.Text, got, changedStart+after)
			}
		}
	}
}
