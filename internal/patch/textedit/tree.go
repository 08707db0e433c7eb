package textedit

import (
	"kpatch.io/kpatch/internal/kube/fields"
)

// editTree returns the splices that put a patch in YAML or JSON, and the change in its meaning.
func (e Editor) editTree(directive Directive, text string) ([]splice, *change, error) {
	if err := directive.Check(); err != nil {
		return nil, nil, err
	}
	doc, err := parse(directive, text)
	if err == nil && doc.isJSON {
		err = directive.checkJSONNumbers()
	}
	if err != nil {
		return nil, nil, err
	}
	tree := doc.tree()
	if tree.Present && kindOf(tree.Value) != kindOf(directive.Patch) {
		return nil, nil, errorf("holds %s, and the patch in %s is %s; make them agree, or edit it with $lines", kindOf(tree.Value), directive.Format, kindOf(directive.Patch))
	}
	d := differ{}
	wanted, err := e.Evaluate(directive, tree, func(editor Editor, inner Directive, live fields.Cell) (fields.Cell, error) {
		inner.Secret = directive.Secret
		edited, edit, err := editor.Apply(inner, live)
		d[stringPair(live, edited)] = edit
		return edited, err
	})
	if err != nil || wanted.Equal(tree) || !tree.Present && fields.IsEmpty(wanted.Value) {
		return nil, nil, err
	}
	g := directive.guide()
	// Each of the two goes through the whole of a large text.
	compared := make(chan *change, 1)
	go func() { compared <- d.compare(tree, wanted, g) }()
	splices, err := doc.rewrite(wanted, g)
	return splices, <-compared, err
}

func (e Editor) treeHolds(edit *Edit, text string) bool {
	doc, err := parse(edit.Directive, text)
	if err != nil {
		return false
	}
	live, inner := doc.tree(), edit.Change.nestedEdits()
	nested := func(editor Editor, directive Directive, found fields.Cell) (fields.Cell, error) {
		for _, known := range inner {
			if known.Format == directive.Format && fields.Equal(known.Patch, directive.Patch) && e.Holds(known, found) {
				return found, nil
			}
		}
		edited, _, err := editor.Apply(directive, found)
		return edited, err
	}
	again, err := e.Evaluate(edit.Directive, live, nested)
	if err == nil && (again.Equal(live) || !live.Present && fields.IsEmpty(again.Value)) {
		return true
	}
	if edit.Change == nil {
		return false
	}
	// Some patches, such as a $regex that adds a prefix, change the text each time. They hold if undoing and redoing them gives it back.
	base := new(treeUndo).undo(edit.Change, live, edit.guide(), "")
	wanted, err := e.Evaluate(edit.Directive, base, nested)
	return err == nil && !base.Equal(live) && unordered(wanted.Value) == unordered(live.Value)
}

// undoTree takes the change of an edit out of a text.
func undoTree(edit *Edit, text string, overwrite bool) (string, []Part, error) {
	doc, err := parse(edit.Directive, text)
	if err != nil {
		return "", nil, err
	}
	g, u := edit.guide(), treeUndo{overwrite: overwrite, secret: edit.Secret}
	wanted := u.undo(edit.Change, doc.tree(), g, "")
	if wanted.Equal(doc.tree()) {
		return text, u.kept, nil
	}
	if exact, found := restored(text, edit.Originals); found && parsesAs(edit.Directive, exact, wanted) {
		return exact, u.kept, nil
	}
	splices, err := doc.rewrite(wanted, g)
	return spliced(text, splices), u.kept, err
}

// parsesAs reports whether a text parses, and means this tree.
func parsesAs(directive Directive, text string, tree fields.Cell) bool {
	doc, err := parse(directive, text)
	return err == nil && doc.tree().Equal(tree)
}
