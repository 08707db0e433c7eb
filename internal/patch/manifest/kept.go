package manifest

import (
	"cmp"
	"encoding/json"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/yamldoc"
)

// keptName stands for the file in a message about a patch that was read from a record.
const keptName = "<previous version>"

// keptPatch is stored in clusters, so its keys never change. What Stored gives is one too.
type keptPatch struct {
	Type Type            `json:"type,omitempty"`
	Body json.RawMessage `json:"body,omitempty"`
	// YAML takes the place of Body where JSON would lose how the patch spells something.
	YAML string `json:"yaml,omitempty"`
}

// Kept returns the patch's content, with its values filled in, in the form from which ReadKept makes the same patch again.
func (p *Patch) Kept() json.RawMessage {
	kept := keptPatch{Type: p.Type, Body: json.RawMessage(fields.JSON(p.Body))}
	if p.Type == NativePatch && patch.HasSpellings(p.Tree()) {
		kept.Body, kept.YAML = nil, patch.Spell(p.Tree())
	}
	return json.RawMessage(fields.JSON(kept))
}

// ReadKept is the reverse of Kept. Anybody who can edit an object can edit its record, so it returns nil for all but a valid patch,
// and gives only the content: no target, selector or setting.
func ReadKept(text json.RawMessage) *Patch {
	var kept keptPatch
	if json.Unmarshal(text, &kept) != nil {
		return nil
	}
	if known, _ := ParseType(string(kept.Type)); known != kept.Type {
		return nil
	}
	source := &yamldoc.Source{Name: keptName}
	if _, err := source.Fill(strings.NewReader(cmp.Or(kept.YAML, string(kept.Body))), yamldoc.MaxInputBytes); err != nil {
		return nil
	}
	documents, err := yamldoc.Split([]*yamldoc.Source{source})
	if err != nil || len(documents) != 1 {
		return nil
	}
	r := reader{in: Input{Type: kept.Type, Fragments: true}}
	if r.readText(documents[0], provenance{files: newFiles()}) != nil || len(r.errs) > 0 || len(r.patches) != 1 {
		return nil
	}
	read := r.patches[0]
	return &Patch{Body: read.Body, Type: read.Type, At: read.At, tree: read.tree, operations: read.operations, source: read.source, from: read.from}
}
