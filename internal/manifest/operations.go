package manifest

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	// operationsKey holds the operations of a JSON patch, in a file that names its target and in every such Body.
	operationsKey = "$jsonPatch"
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
	Op    string `json:"op"`
	Path  string `json:"path"`
	From  string `json:"from"`
	Value any    `json:"value"`
	// index is its place in the list as it is written.
	index int
}

// Operations returns the steps of a JSON patch, but for one that gives Patch.ResourceVersion.
func (p *Patch) Operations() []Operation {
	var operations []Operation
	for i, entry := range fields.Holding(p.Body[operationsKey]).Entries() {
		if o := operationOf(mapOf(entry), i); p.Type == JSONPatch && !o.isPrecondition() {
			operations = append(operations, o)
		}
	}
	return operations
}

func operationOf(entry map[string]any, index int) Operation {
	o := Operation{Value: entry["value"], index: index}
	o.Op, _ = entry["op"].(string)
	o.Path, _ = entry["path"].(string)
	if o.Op == "move" || o.Op == "copy" {
		o.From, _ = entry["from"].(string)
	}
	return o
}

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
func (d *document) isOperationList(v any) bool {
	list, isList := v.([]any)
	return isList && (d.in.Type == JSONPatch || slices.ContainsFunc(list, func(entry any) bool { return mapOf(entry)["op"] != nil }))
}

// readOperations checks the body of a JSON patch.
func (d *document) readOperations() {
	at := yamldoc.Keys(operationsKey)
	if d.node(nil).IsList() {
		at = nil
	}
	operations, isList := d.Body[operationsKey].([]any)
	switch _, given := d.Body[operationsKey]; {
	case !given:
		d.refuse(nil, `--type json takes a list of operations, such as [{"op": "replace", "path": "/spec/replicas", "value": 3}]; for a map of fields, leave --type out`)
		return
	case !isList:
		d.refuse(at, "must be a list of operations, such as [{op: remove, path: /spec/replicas}]; if it is a block of text, remove the |")
	case len(operations) > maxOperations:
		d.refuse(at, "the patch passes the limit of 10,000 operations; split it")
		return
	}
	for _, key := range sortedKeys(d.Body) {
		if key != operationsKey {
			d.refuse(yamldoc.Keys(key), "beside %s, a document only names its target; make this an operation, or a patch of its own after ---", operationsKey)
		}
	}
	for i, entry := range operations {
		d.readOperation(entry, at.Entry(i))
	}
	if isList && len(operations) == 0 {
		clear(d.Body)
	}
}

func (d *document) readOperation(entry any, at yamldoc.Route) {
	content, isMap := entry.(map[string]any)
	o := operationOf(content, 0)
	if !isMap || !slices.Contains(operationNames, o.Op) {
		d.refuse(at.Key("op"), "must be add, remove, replace, move, copy or test%s, in a map such as {op: remove, path: /spec/replicas}", problem.DidYouMean(o.Op, operationNames))
		return
	}
	d.checkPointer(content, at.Key("path"))
	if o.Op == "move" || o.Op == "copy" {
		d.checkPointer(content, at.Key("from"))
	}
	if _, given := content["value"]; !given && (o.Op == "add" || o.Op == "replace") {
		d.refuse(at, "%s has no value%s; add one, or use remove", o.Op, misspelt(content, "value"))
	}
	for _, key := range sortedKeys(content) {
		if !slices.Contains(operationKeys, key) {
			d.remark(at.Key(key), "ignored, as an operation has only op, path, from and value; check the indentation")
		}
	}
	if o.isPrecondition() {
		d.ResourceVersion, _ = o.Value.(string)
	}
}

func (d *document) checkPointer(operation map[string]any, at yamldoc.Route) {
	if pointer, isText := operation[at.Up(0)].(string); !isText || pointer != "" && !strings.HasPrefix(pointer, "/") {
		d.refuse(at, "must be a path with a / before each step, such as /spec/template/spec/containers/0/image")
	}
}

// LocateOperation returns the place of one of the patch's operations.
func (p *Patch) LocateOperation(o Operation) problem.Position {
	if p.written == nil {
		return p.At
	}
	list, _ := p.written.Parsed().Follow(p.route).Member(operationsKey)
	return list.Follow(yamldoc.Route{}.Entry(o.index)).At()
}

// operationFor returns the last operation that leads to a field, or that starts above or beneath it.
func (p *Patch) operationFor(field fields.Spelling, merged map[string]any) (Operation, bool) {
	for _, o := range slices.Backward(p.Operations()) {
		if field != "" && o.Op != "test" && (overlaps(o.Path, field, merged) || o.Op == "move" && overlaps(o.From, field, merged)) {
			return o, true
		}
	}
	return Operation{}, false
}

// overlaps reports whether a pointer and a field agree as far as both go. An index agrees with an entry that v does not have.
func overlaps(pointer string, field fields.Spelling, v any) bool {
	for _, step := range SplitPointer(pointer) {
		if field == "" {
			break
		}
		if _, rest, isKey := field.CutKey(slices.Values([]string{step})); isKey && fields.Holding(v).Entries() == nil {
			field, v = rest, mapOf(v)[step]
			continue
		}
		spelt, rest, isEntry := field.CutEntry()
		entries := fields.Holding(v).Entries()
		i := spelt.Find(entries)
		if !isEntry || i >= 0 && step != strconv.Itoa(i) && step != "-" {
			return false
		}
		field, v = rest, nil
		if i >= 0 {
			v = entries[i]
		}
	}
	return true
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
