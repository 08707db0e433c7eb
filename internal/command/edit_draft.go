package command

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

const draftHeading = `# Change the object, then save and close the file. kpatch applies the difference as a patch.
# An unchanged or empty file cancels the edit.
`

// shownErrors matches the comments that showErrors puts at the top of a draft.
var shownErrors = regexp.MustCompile(`^(# error: .*\n)*`)

// A draft is the copy of an object that the user edits. It is in a folder that only that user can enter, and so are the editor's backups.
type draft struct {
	ref  object.Ref
	path string
	// shown is the content that the file first had, and text is what it had when it was last written or read.
	shown map[string]any
	text  []byte
	// hasWork is set once the user has changed the file.
	hasWork bool
}

func newDraft(ref object.Ref, content map[string]any) (*draft, error) {
	obj := &unstructured.Unstructured{Object: content}
	obj.SetAPIVersion(ref.APIVersion)
	obj.SetKind(ref.Kind)
	obj.SetNamespace(ref.Namespace)
	obj.SetName(ref.Name)
	annotations := obj.GetAnnotations()
	if maps.DeleteFunc(annotations, func(key, _ string) bool { return capture.IsBookkeeping(key) }); len(annotations) == 0 {
		annotations = nil
	}
	obj.SetAnnotations(annotations)
	text, err := yaml.Marshal(obj.Object)
	if err != nil {
		return nil, problem.New(problem.Invalid, "cannot be written as YAML: %w", err)
	}
	d := &draft{ref: ref, text: append([]byte(draftHeading), text...)}
	// Only what differs from this counts, so nothing that YAML spells otherwise than the server can pass for an edit.
	if d.shown, err = d.read(); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "kpatch-edit-")
	if err != nil {
		return nil, cannotWrite(os.TempDir(), err)
	}
	d.path = filepath.Join(folder, fileName("", ref))
	if err := createFile(d.path, string(d.text), true); err != nil {
		return nil, errors.Join(err, d.remove())
	}
	return d, nil
}

func (d *draft) patchPath() string { return filepath.Join(filepath.Dir(d.path), "patch.yaml") }

func (d *draft) remove() error { return os.RemoveAll(filepath.Dir(d.path)) }

// edit runs the editor, and reports whether the file has changed. What was saved counts as work even if the editor then fails.
func (d *draft) edit(editor func(path string) error) (isChanged bool, err error) {
	editorErr := editor(d.path)
	text, err := os.ReadFile(d.path)
	if err != nil {
		return false, errors.Join(editorErr, yamldoc.CannotRead(d.path, err))
	}
	isChanged = !bytes.Equal(text, d.text)
	d.text, d.hasWork = text, d.hasWork || isChanged
	// An editor may save by making a new file, which would keep a wider mode if it were moved out of the folder.
	_ = os.Chmod(d.path, 0o600)
	return isChanged, editorErr
}

// read returns the content of the edited object, or nil if the text has none.
func (d *draft) read() (map[string]any, error) {
	source := &yamldoc.Source{Name: d.path}
	if _, err := source.Fill(bytes.NewReader(d.text), yamldoc.MaxInputBytes); err != nil {
		return nil, err
	}
	documents, err := yamldoc.Split([]*yamldoc.Source{source})
	if err != nil {
		return nil, err
	}
	var content map[string]any
	for _, document := range documents {
		roots, err := document.Parse()
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			if err := errors.Join(root.Decode(false).Errors...); err != nil {
				return nil, err
			}
			obj := &unstructured.Unstructured{Object: root.Map()}
			switch {
			case root.Value == nil:
			case content != nil:
				return nil, problem.At(root.At, problem.Invalid, "edit takes one object, and this starts another; remove it")
			case object.RefOf(obj) != d.ref:
				return nil, problem.At(root.At, problem.Invalid, "a patch cannot change apiVersion, kind, metadata.name or metadata.namespace; put them back")
			default:
				content = capture.ContentOf(obj)
			}
		}
	}
	return content, d.checkEncoding(content)
}

// checkEncoding catches a Secret's value that was typed as plain text. The server's own error names no key.
func (d *draft) checkEncoding(content map[string]any) error {
	if !d.ref.IsSecret() {
		return nil
	}
	data, _ := content["data"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text, _ := data[key].(string)
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return problem.At(problem.Position{File: d.path}, problem.Invalid, "data.%s is not base64; encode it, or write it as plain text under stringData", key)
		}
	}
	return nil
}

// showErrors puts some errors at the top of the file, in the place of any from before. Their lines are those that the file then has.
func (d *draft) showErrors(errs []error) error {
	source := &yamldoc.Source{Name: d.path}
	if _, err := source.Fill(bytes.NewReader(d.text), yamldoc.MaxInputBytes); err != nil {
		return err
	}
	earlier := shownErrors.FindString(source.Text)
	var comments strings.Builder
	for _, err := range errs {
		text := err.Error()
		if at := problem.PositionOf(err); at.File != "" {
			text = strings.Replace(text, at.String()+": ", "", 1)
			if at.File == d.path && at.Line > 0 {
				at.Line += len(errs) - strings.Count(earlier, "\n")
				text = fmt.Sprintf("line %d: %s", at.Line, text)
			}
		}
		comments.WriteString("# error: " + strings.Join(strings.Fields(text), " ") + "\n")
	}
	d.text = []byte(comments.String() + source.Text[len(earlier):])
	return os.WriteFile(d.path, d.text, 0o600)
}
