package textedit_test

import (
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// FuzzEdit checks that any text is either refused, or edited so that the edit holds and can be taken back exactly.
func FuzzEdit(f *testing.F) {
	for _, c := range editCases {
		directive := directiveOf(f, c.patch)
		f.Add(c.text, fields.JSON(map[textedit.Format]any{directive.Format: directive.Patch}))
	}
	f.Fuzz(func(t *testing.T, text, spelt string) {
		var patch any
		_ = utiljson.Unmarshal([]byte(spelt), &patch)
		if directive, found := readDirective(patch); found {
			checkEditOrRefusal(t, directive, text)
		}
	})
}

// FuzzText gives any text patches that fit it, so that the fuzzer's time goes to finding positions.
func FuzzText(f *testing.F) {
	for i, c := range editCases {
		f.Add(c.text, i)
	}
	f.Fuzz(func(t *testing.T, text string, seed int) {
		for _, format := range []textedit.Format{textedit.YAML, textedit.JSON} {
			if tree, err := meaning(format, text); err == nil && size(tree) > 0 {
				patch, _ := (&wish{dice: diceFor(seed)}).edit("", tree)
				checkEditOrRefusal(t, textedit.Directive{Format: format, Patch: patch}, text)
			}
		}
	})
}

func checkEditOrRefusal(t *testing.T, directive textedit.Directive, text string) {
	edited, edit, err := editor.Apply(directive, fields.Holding(text))
	if err != nil {
		return
	}
	edit = stored(edit)
	if reverted := editor.Revert(edit, edited, nil, false); !reverted.Value.Equal(fields.Holding(text)) {
		t.Errorf("%s makes %q, and its inverse %q", fields.JSON(directive.Patch), edited.Value, reverted.Value.Value)
	}
}

// FuzzStoredEdit checks that no edit makes a revert crash, since anybody who can write an object can write its record.
func FuzzStoredEdit(f *testing.F) {
	for _, c := range editCases {
		edited, edit := mustApply(f, directiveOf(f, c.patch), fields.Holding(c.text))
		f.Add(textOf(edited), fields.JSON(edit))
	}
	f.Fuzz(func(t *testing.T, text, record string) {
		var edit textedit.Edit
		if utiljson.Unmarshal([]byte(record), &edit) != nil {
			return
		}
		editor.Holds(&edit, fields.Holding(text))
		reverted := editor.Revert(&edit, fields.Holding(text), []*textedit.Edit{&edit}, len(text)%2 == 0)
		if _, isText := reverted.Value.Value.(string); isText != reverted.Value.Present {
			t.Errorf("a revert gives %#v", reverted.Value)
		}
	})
}
