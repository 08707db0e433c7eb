// Package render patches a stream of manifests, with no cluster and no record. It rewrites only what the patches change.
package render

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// Stream is the text of some manifests, and the objects in it.
type Stream struct {
	text      string
	documents []*document
}

// document is one document of the stream. It may hold any number of objects.
type document struct {
	*yamldoc.Document
	// roots are its values, which the objects share.
	roots   []any
	objects []*item
	// isGone is set once all its roots are dropped.
	isGone bool
	// err says why its values are not all known. That matters only once a patch is for one of its objects.
	err error
}

// item is one object of a document.
type item struct {
	// Unstructured is the object as it was read, with the apiVersion and kind that a typed list passes on.
	*unstructured.Unstructured
	// written is the object's map among the document's roots. Patching changes it.
	written map[string]any
	// list is the map of the List that has the object among its items, or nil.
	list map[string]any
	at   problem.Position
}

// drop marks the object by leaving nothing in it, not even a kind.
func (obj *item) drop() { clear(obj.written) }

// removeDropped takes the objects that are dropped out of the document's roots.
func (d *document) removeDropped() {
	isDropped := func(v any) bool { content, isMap := v.(map[string]any); return isMap && len(content) == 0 }
	for _, obj := range d.objects {
		switch {
		case !isDropped(obj.written):
		case obj.list != nil:
			obj.list["items"] = slices.DeleteFunc(fields.Holding(obj.list["items"]).Entries(), isDropped)
		default:
			d.roots = slices.DeleteFunc(d.roots, isDropped)
			d.isGone = len(d.roots) == 0
		}
	}
}

// release lets go of the patched values, once they are text. They are a second copy of the objects.
func (d *document) release() {
	d.roots = nil
	for _, obj := range d.objects {
		obj.written, obj.list = nil, nil
	}
}

// Read reads a stream to its end. A document that is no Kubernetes object is no error, but one that is not YAML or JSON is.
func Read(stdin io.Reader) (*Stream, error) {
	go loadBuiltinSchemas()
	source := &yamldoc.Source{Name: yamldoc.StdinName}
	if _, err := source.Fill(stdin, yamldoc.MaxInputBytes); err != nil {
		return nil, err
	}
	texts, err := yamldoc.Split([]*yamldoc.Source{source})
	if err != nil {
		return nil, err
	}
	s := &Stream{text: source.Text, documents: make([]*document, len(texts))}
	errs, failures := make([]error, len(texts)), atomic.Int64{}
	inParallel(len(texts), func(i int) {
		if failures.Load() >= yamldoc.MaxErrors {
			return
		}
		s.documents[i], errs[i] = readDocument(texts[i])
		if errs[i] != nil {
			failures.Add(1)
		}
	})
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return s, nil
}

func readDocument(text *yamldoc.Document) (*document, error) {
	roots, err := text.Parse()
	if err != nil {
		return nil, err
	}
	d := &document{Document: text}
	for _, root := range roots {
		d.err = errors.Join(d.err, errors.Join(root.Decode(true).Errors...))
		d.roots = append(d.roots, root.Value)
		d.addObjects(root, "", "")
	}
	return d, nil
}

// addObjects takes an object, or the items of a list. apiVersion and kind are those that it inherits.
func (d *document) addObjects(node *yamldoc.Node, apiVersion, kind string) {
	written := node.Map()
	apiVersion, kind = cmp.Or(view.Map(written).Text("apiVersion"), apiVersion), cmp.Or(view.Map(written).Text("kind"), kind)
	itemKind, isList := strings.CutSuffix(kind, "List")
	switch {
	case isList && node.Key("items").IsList():
		for _, entry := range node.Key("items").Entries() {
			d.addObjects(entry, apiVersion, itemKind)
		}
	case written != nil && apiVersion != "" && kind != "":
		obj := &unstructured.Unstructured{Object: maps.Clone(written)}
		obj.Object["apiVersion"], obj.Object["kind"] = apiVersion, kind
		found := &item{Unstructured: obj, written: written, at: node.At}
		if node.Parent != nil {
			found.list = node.Parent.Parent.Map()
		}
		d.objects = append(d.objects, found)
	}
}

// Objects returns the stream's objects as they were read, in order.
func (s *Stream) Objects() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, d := range s.documents {
		for _, obj := range d.objects {
			objects = append(objects, obj.Unstructured)
		}
	}
	return objects
}

// join returns the stream with a new text for some of its documents. An empty text leaves a document as it is.
func (s *Stream) join(texts []string) string {
	var joined strings.Builder
	joined.Grow(len(s.text))
	done := 0
	for i, d := range s.documents {
		start, end := d.Span()
		before, text := s.text[done:start], cmp.Or(texts[i], s.text[start:end])
		if d.isGone {
			text = ""
			// Its --- and the comments after that go too, unless the next document relies on them.
			if marker := strings.LastIndex("\n"+before, "\n---"); marker >= 0 && (end == len(s.text) || strings.HasPrefix(s.text[end:], "---")) {
				before = before[:marker]
			}
		}
		joined.WriteString(before)
		joined.WriteString(text)
		done = end
	}
	joined.WriteString(s.text[done:])
	return joined.String()
}

// rewrite returns the text for a document's roots as they are now. It keeps every line that it can.
func (s *Stream) rewrite(d *document) (string, error) {
	start, end := d.Span()
	original := s.text[start:end]
	if text, err := textedit.Rewrite(original, d.roots[0]); err == nil && len(d.roots) == 1 {
		return text, nil
	}
	// A duplicate key, or a change that reaches an alias, leaves no one place to edit. Such a document is written anew.
	if strings.HasPrefix(original, "{") && len(d.roots) == 1 {
		return fields.JSON(d.roots[0]) + original[len(strings.TrimRight(original, "\r\n")):], nil
	}
	var texts []string
	for _, root := range d.roots {
		text, err := textedit.Rewrite("", root)
		if err != nil {
			return "", problem.At(d.Start(), problem.Invalid, "the patched document %w", err)
		}
		texts = append(texts, strings.TrimSuffix(text, "\n")+"\n")
	}
	if start > 0 && s.text[start-1] != '\n' {
		texts[0] = "\n" + texts[0]
	}
	return strings.Join(texts, "---\n"), nil
}

// inParallel does some work for each index, on all cores.
func inParallel(count int, work func(i int)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, work)
}
