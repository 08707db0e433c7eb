package expand

import (
	"maps"
	"math/rand"
	"slices"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
)

func TestAFlagAndItsValueAreOneEntry(t *testing.T) {
	const keyed, merged, level = "{args: [{$patch: merge, $key: '='}, ", "{args: [{$patch: merge}, ", "{args: [--level, info, --a, debug]}"
	widget.check(t, manifest.NativePatch, map[string]example{
		"the object keeps two words":   {base: level, patch: keyed + "--level=debug]}", want: "{args: [--level, debug, --a, debug]}"},
		"the object keeps one":         {base: "{args: [--level=info, x]}", patch: keyed + "--level, debug]}", want: "{args: [--level=debug, x]}"},
		"one value for two flags":      {base: level, patch: keyed + "--level, x, --a, x, --b, x]}", want: "{args: [--level, x, --a, x, --b, x]}"},
		"a value with a dash":          {base: level, patch: keyed + "--level=-1]}", want: "{args: [--level=-1, --a, debug]}"},
		"a merge adds the pair":        {base: level, patch: merged + "--b, info]}", want: "{args: [--level, info, --a, debug, --b, info]}"},
		"a merge does not replace":     {base: level, patch: merged + "--level, debug]}", want: "{args: [--level, info, --a, debug, --level, debug]}", warning: "has --level already"},
		"the other spelling is there":  {base: level, patch: merged + "--level=info]}"},
		"a bare flag takes no word":    {base: "{args: [--verbose, file]}", patch: keyed + "--verbose]}"},
		"a switch":                     {base: "{args: [--tls, 'true', file]}", patch: keyed + "--tls=false]}", want: "{args: [--tls, 'false', file]}"},
		"a switch before another word": {base: "{args: [--tls, file]}", patch: keyed + "--tls=false]}", failure: "neither true nor false"},
		"and its remedy":               {base: "{args: [--tls, file]}", patch: merged + "--tls=false], $deleteFromPrimitiveList/args: [--tls]}", want: "{args: [file, --tls=false]}"},
		"nothing pairs after --":       {base: "{args: [--a, b, --, --a, c]}", patch: keyed + "--a=d]}", want: "{args: [--a, d, --, --a, c]}"},
		"a pair is deleted":            {base: "{args: [--a, x, --b, x]}", patch: "{$deleteFromPrimitiveList/args: [--a, x]}", want: "{args: [--b, x]}"},
		"by the other spelling":        {base: level, patch: "{$deleteFromPrimitiveList/args: [--level=info]}", want: "{args: [--a, debug]}"},
		"two words are deleted":        {base: "{args: [serve, --debug, --a]}", patch: "{$deleteFromPrimitiveList/args: [--debug, serve]}", want: "{args: [--a]}"},
		"a bare flag is deleted":       {base: "{args: [--debug, serve]}", patch: "{$deleteFromPrimitiveList/args: [--debug]}", want: "{args: [serve]}", warning: "keeps the word after it"},
		"a repeated flag":              {base: "{args: [-v, a, -v, b]}", patch: keyed + "-v=c]}", failure: "<-p>:1: spec.args[=-v=c]: the object has 2 entries"},
		"inside an atomic list": {base: "{rules: [{id: 1, command: [--a, x]}]}", patch: "{rules: [{$patch: merge, $key: id}, {id: 1, command: [{$patch: merge}, --b, x]}]}",
			want: "{rules: [{id: 1, command: [--a, x, --b, x]}]}"},
		"inside a string": {base: "{image: 'args: [--port, 80]'}", patch: "{image: {$yaml: " + keyed + "--port=81]}}}", want: `{image: 'args: [--port, "81"]'}`},
	})
	pod.check(t, manifest.NativePatch, map[string]example{
		"a wildcard and a name": {base: "{containers: [{name: a}]}", patch: "{containers: [{name: '*', args: [{$patch: merge}, --a, x]}, {name: a, args: [{$patch: merge}, --b, x]}]}",
			want: "{containers: [{name: a, args: [--a, x, --b, x]}]}"},
	})
}

// Whatever the spellings, a program reads the patch's values, and taking the change back beside another's leaves only that other.
func TestRandomCommandLinesMeanWhatThePatchSays(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	line := func(flags ...string) (words []any) {
		for _, i := range random.Perm(len(flags))[random.Intn(len(flags)):] {
			if value := []string{"x", "z"}[random.Intn(2)]; random.Intn(2) == 0 {
				words = append(words, flags[i]+"="+value)
			} else {
				words = append(words, flags[i], value)
			}
		}
		return words
	}
	meaning := func(words []any) map[string]string {
		values := map[string]string{}
		for _, entry := range fields.PairFlags(words) {
			flag := fields.ReadFlag(entry)
			values[flag.Name] += flag.Value + ";"
		}
		return values
	}
	for range 300 {
		base, given, others := line("--a", "--b", "--c"), line("--a", "--b", "--d"), line("--e", "--f")
		patch := fields.ListPatch{Verb: fields.VerbMerge, Keys: []string{fields.FlagKey}, Entries: given}
		result, err := widget.expand(t, manifest.NativePatch, "{args: "+fields.JSON(base)+"}", "{args: "+fields.JSON(patch.List())+"}")
		if err != nil {
			t.Fatal(err)
		}
		path, want := fields.At("spec", "args"), meaning(base)
		maps.Copy(want, meaning(given))
		after := fields.ValueAt(result.Content, path)
		undone := fields.CarryEdit(result.Edits[path], after, fields.Holding(base), fields.Holding(slices.Concat(after.Entries(), others)))
		if !maps.Equal(meaning(after.Entries()), want) || !fields.Equal(undone.Value, slices.Concat(base, others)) {
			t.Fatalf("%v on %v gives %v, and beside %v reverts to %v", given, base, after.Value, others, undone.Value)
		}
		checkEditsHold(t, result)
	}
}
