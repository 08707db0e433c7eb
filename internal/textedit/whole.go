package textedit

import "kpatch.io/kpatch/internal/fields"

// Rewrite returns a document of YAML or JSON with another meaning, and with every byte that this leaves alone.
// It refuses a text that an edit would refuse.
func Rewrite(text string, wanted any) (string, error) {
	doc, err := parse(YAML, text)
	if err != nil {
		return "", err
	}
	splices, err := doc.rewrite(fields.Holding(wanted), nil)
	return spliced(text, splices), err
}
