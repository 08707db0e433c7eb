package expand

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/patch/manifest"
)

// storedNames is what clusters keep of one patch: a line of testdata/golden/patch-digests.jsonl.
type storedNames struct {
	Type  manifest.Type `json:"type,omitempty"`
	Patch string        `json:"patch"`
	// Kind and Base give an object to evaluate the patch against. Without them, Digest is that of the patch alone.
	Kind    string `json:"kind,omitempty"`
	Base    string `json:"base,omitempty"`
	Manager string `json:"manager"`
	Digest  string `json:"digest"`
	// Copy is a hash of the patch as a record stores it.
	Copy string `json:"copy"`
}

func namesOf(t *testing.T, given storedNames) storedNames {
	t.Helper()
	patches, err := manifest.Read(manifest.Input{Inline: []string{given.Patch}, Fragments: true, Type: given.Type})
	if err != nil {
		t.Fatalf("%s: %v", given.Patch, err)
	}
	p, stored := patches[0], given.Digest
	given.Digest = Digest(p, p.Ref.APIVersion)
	if s, found := map[string]subject{"Widget": widget, "Pod": pod, "Secret": secret, "ConfigMap": configMap}[given.Kind]; found {
		s.at = nil
		in, _ := s.input(t, given.Type, given.Base, given.Patch)
		result, err := Expand(in)
		p, given.Digest = in.Patch, result.Digest
		// A patch that is refused today comes to no fields, but its record must still be known for its own.
		if err != nil && SamePatch(stored, Digest(p, s.apiVersion)) {
			given.Digest = stored
		}
	}
	given.Manager, given.Copy = p.Identity.Manager, hash(string(p.Stored()))
	return given
}

// If a manager's name changes, a patch that was applied before is no longer recognised. If a digest does, it counts as edited.
func TestDigestsAndManagersNeverChange(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/golden/patch-digests.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var want storedNames
		if err := json.Unmarshal([]byte(line), &want); err != nil {
			t.Fatal(err)
		}
		if got := namesOf(t, want); got != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}
