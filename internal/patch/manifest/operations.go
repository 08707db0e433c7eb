package manifest

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	// operationsKey holds the operations of a JSON patch, in a file that names its target and in every such Body.
	operationsKey = patch.OperationsKey
	// maxOperations is the API server's limit.
	maxOperations  = 10_000
	versionPointer = "/metadata/resourceVersion"
)

var (
	operationNames   = []string{"add", "remove", "replace", "move", "copy", "test"}
	operationKeys    = []string{"op", "path", "from", "value"}
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string           `json:"op"`
	Path  string           `json:"path"`
	From  string           `json:"from"`
	Value any              `json:"value"`
	At    problem.Position `json:"-"`
}

// Operations returns the steps of a JSON patch, but for one that gives Patch.ResourceVersion.
func (p *Patch) Operations() []Operation { return p.operations }

// isPrecondition reports whether the operation guards by version. Left in the patch, it would fail every rerun.
func (o Operation) isPrecondition() bool {
	_, isText := o.Value.(string)
	return o.Path == versionPointer && isText && (o.Op == "test" || o.Op == "replace" || o.Op == "add")
}

// SplitPointer returns the keys and indexes of a JSON pointer.
func SplitPointer(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = pointerUnescaper.Replace(step)
	}
	return steps
}

// isOperationList tells a JSON patch from a list of something else.
func (d *document) isOperationList() bool {
	return d.root.IsList() && (d.in.Type == JSONPatch || slices.ContainsFunc(d.root.Entries(), func(entry *yamldoc.Node) bool { return entry.Map()["op"] != nil }))
}

// readOperations reads the body of a JSON patch.
func (b bodyReader) readOperations() {
	list := b.root
	if !list.IsList() {
		list = b.root.Key(operationsKey)
	}
	b.Body = map[string]any{}
	switch operations := list.Entries(); {
	case !list.IsWritten():
		b.findings.Fail(b.root, `--type json takes a list of operations, such as [{"op": "replace", "path": "/spec/replicas", "value": 3}]; for a map of fields, leave --type out`)
		return
	case !list.IsList():
		b.findings.Fail(list, "must be a list of operations, such as [{op: remove, path: /spec/replicas}]; if it is a block of text, remove the |")
	case len(operations) > maxOperations:
		b.findings.Fail(list, "the patch passes the limit of 10,000 operations; split it")
	default:
		for _, operation := range operations {
			b.readOperation(operation)
			b.Body[operationsKey] = list.Value
		}
	}
	for _, m := range b.root.Members() {
		if m.Name != operationsKey {
			b.findings.Fail(m, "beside %s, a document only names its target; make this an operation, or a patch of its own after ---", operationsKey)
		}
	}
}

func (b bodyReader) readOperation(n *yamldoc.Node) {
	o := Operation{Value: n.Map()["value"], At: n.At}
	if o.Op, _ = n.Map()["op"].(string); !slices.Contains(operationNames, o.Op) {
		b.findings.Fail(n.Key("op"), "must be add, remove, replace, move, copy or test%s, in a map such as {op: remove, path: /spec/replicas}", problem.DidYouMean(o.Op, operationNames))
		return
	}
	o.Path = b.pointer(n.Key("path"))
	if o.Op == "move" || o.Op == "copy" {
		o.From = b.pointer(n.Key("from"))
	}
	if !n.Has("value") && (o.Op == "add" || o.Op == "replace") {
		b.findings.Fail(n, "%s has no value%s; add one, or use remove", o.Op, n.Misspelt("value"))
	}
	for _, m := range n.Members() {
		if !slices.Contains(operationKeys, m.Name) {
			b.findings.Warn(m, "ignored, as an operation has only op, path, from and value; check the indentation")
		}
	}
	if o.isPrecondition() {
		b.ResourceVersion, _ = o.Value.(string)
		b.headerLines["resourceVersion"] = n.At
	} else {
		b.operations = append(b.operations, o)
	}
}

func (b bodyReader) pointer(n *yamldoc.Node) string {
	pointer, isText := n.Value.(string)
	if !isText || pointer != "" && !strings.HasPrefix(pointer, "/") {
		b.findings.Fail(n, "must be a path with a / before each step, such as /spec/template/spec/containers/0/image")
	}
	return pointer
}

// Touches reports whether the patch may set or remove the field at a path. It errs towards yes.
func (p *Patch) Touches(path fields.Path) bool {
	if p.Type == JSONPatch {
		return patch.Touches(patch.Of(p.Outline()), path)
	}
	return patch.Touches(p.Tree(), path)
}

// Outline returns the fields that a patch names, for when there is no object to evaluate it against.
// The indexes of a JSON patch stand in it as keys.
func (p *Patch) Outline() map[string]any {
	if p.Type != JSONPatch {
		return p.Body
	}
	outline := map[string]any{}
	for _, o := range p.Operations() {
		if o.Op != "test" && o.Path != "" {
			fields.Put(outline, fields.At(SplitPointer(o.Path)...), o.Value)
		}
	}
	return outline
}
