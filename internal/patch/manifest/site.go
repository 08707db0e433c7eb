package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/patch/values"
	"kpatch.io/kpatch/internal/yamldoc"
)

var (
	// targetSettings have a say in which objects a patch is for, and identitySettings in which patch it is.
	targetSettings   = []string{selectorKey, namespaceSelectorKey, ownPrefix + "optional", ownPrefix + "subresource"}
	identitySettings = []string{ownPrefix + "name", ownPrefix + "field-manager", pulumiPrefix + "patchFieldManager"}
)

// A site is the place of one {$value: TEXT} in a document.
type site struct {
	*yamldoc.Node
	// way has the nodes from beneath the root down to this one, and steps their keys, with "" for an entry of a list.
	way   []*yamldoc.Node
	steps []string
	// operation is the place in way of the JSON patch's operation that the site is in, or -1.
	operation int
	// kinds are those that the patch may be for.
	kinds []schema.GroupVersionKind
	// isWhole is set in a manifest that is only looked at.
	isWhole bool
}

func (b binder) siteOf(n *yamldoc.Node) site {
	d := b.document
	s := site{Node: n, operation: -1, kinds: b.Kinds, isWhole: d.in.Whole}
	for ; n.Parent != nil; n = n.Parent {
		s.way, s.steps = slices.Insert(s.way, 0, n), slices.Insert(s.steps, 0, n.Name)
	}
	if d.root.IsList() {
		s.operation = 0
	} else if len(s.steps) > 1 && s.steps[0] == operationsKey {
		s.operation = 1
	}
	apiVersion, _ := d.root.Map()["apiVersion"].(string)
	kind, _ := d.root.Map()["kind"].(string)
	if own := schema.FromAPIVersionAndKind(cmp.Or(apiVersion, d.Ref.APIVersion), cmp.Or(kind, d.Ref.Kind)); own.Kind != "" {
		s.kinds = append([]schema.GroupVersionKind{own}, s.kinds...)
	}
	return s
}

func (s site) text() string {
	text, _ := s.Map()[valueWord].(string)
	return text
}

func (s site) write(v values.Value) { s.Replace(v.Data, v.Spelling, v.IsPlain) }

// above returns the step that is some levels above the site's own, or "".
func (s site) above(levels int) string {
	if levels >= len(s.steps) {
		return ""
	}
	return s.steps[len(s.steps)-1-levels]
}

// setting returns the annotation that steers kpatch which the site is, or is in, or "".
func (s site) setting() string {
	if len(s.steps) > 2 && s.steps[0] == "metadata" && s.steps[1] == "annotations" && slices.Contains(settingKeys, s.steps[2]) {
		return s.steps[2]
	}
	return ""
}

func (s site) isSetting() bool { return s.setting() != "" }

func (s site) decidesTarget() bool {
	header := []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}
	return slices.Contains(header, strings.Join(s.steps, ".")) || slices.Contains(targetSettings, s.setting())
}

func (s site) isNeededFor(needs Needs) bool {
	return needs == AllValues || s.decidesTarget() || needs == TargetAndSettings && s.isSetting()
}

// operationKey returns the key of a JSON patch's operation which the site is, or is in, or "".
func (s site) operationKey() string {
	if s.operation < 0 || s.operation+1 >= len(s.steps) {
		return ""
	}
	return s.steps[s.operation+1]
}

// whyFixed says why no value can stand here, or is empty.
func (s site) whyFixed() string {
	switch {
	case len(s.steps) == 0:
		return "this is the whole patch"
	case slices.Contains(identitySettings, s.setting()):
		return "this says which patch it is, whatever its values"
	case s.setting() == typeKey || s.setting() == contextsKey:
		return "this is read before any value"
	case slices.Contains(s.steps, fields.Directive) || slices.Contains(s.steps, fields.ListKey) || s.operationKey() == "op":
		return "this says what the patch does"
	}
	return ""
}

func (s site) isEntryName() bool { return len(s.steps) > 2 && s.Name == "name" && s.above(1) == "" }

// makesEntry reports whether the site is the name of a list's entry, or is in one that has no name.
func (s site) makesEntry() bool {
	for i, n := range s.way {
		switch {
		case n.Name == string(textedit.Lines) || n.Name == string(textedit.Regex):
			return false
		case s.steps[i] == "" && !n.Has("name"):
			return true
		}
	}
	return s.isEntryName()
}

// isArgumentOfRegex reports whether the site is that entry of a $regex.
func (s site) isArgumentOfRegex(place int) bool {
	return s.above(1) == string(textedit.Regex) && strings.HasSuffix(s.String(), "["+strconv.Itoa(place)+"]")
}

func (s site) isReplacement() bool { return s.isArgumentOfRegex(1) }

// isExpression reports whether the site is a regular expression. In a rule of $lines, all but the text is one.
func (s site) isExpression() bool {
	return s.isArgumentOfRegex(0) || s.above(2) == string(textedit.Lines) && s.Name != "text"
}

// isInLineWith reports whether the site is in $lines, and has a reference that shares its line with other text.
func (s site) isInLineWith(name string) bool {
	reference := "${" + name + "}"
	return slices.Contains(s.steps, string(textedit.Lines)) && slices.ContainsFunc(strings.Split(s.text(), "\n"), func(line string) bool {
		return strings.Contains(line, reference) && strings.TrimSpace(line) != reference
	})
}

// field returns the steps from the object to the site, which in a JSON patch begin with those of its operation's path.
func (s site) field() []string {
	if s.operationKey() != "value" {
		return s.steps
	}
	pointer, _ := s.way[s.operation].Map()["path"].(string)
	return append(SplitPointer(pointer), s.steps[s.operation+2:]...)
}

func (s site) isInSecret() bool {
	field := s.field()
	isSecret := func(kind schema.GroupVersionKind) bool { return kind.GroupKind() == schema.GroupKind{Kind: "Secret"} }
	return len(field) > 0 && (field[0] == "data" || field[0] == "stringData") && slices.ContainsFunc(s.kinds, isSecret) && !s.isExpression()
}

// leaveOpen stands in for a value that is missing, and that the command does without. What remains is a valid patch
// which touches all that the whole one could: it has null for the field, or for the list or directive around it.
func (s site) leaveOpen() {
	switch key := s.operationKey(); {
	case s.isWhole:
	case s.isSetting():
		s.way[2].Remove()
	case key == "path" || key == "from":
		known, _, _ := strings.Cut(s.text(), "${")
		s.write(values.Text(known[:max(strings.LastIndex(known, "/"), 0)]))
	case key != "":
		s.way[s.operation+1].Replace(nil, "null", true)
	default:
		s.removeField()
	}
}

func (s site) removeField() {
	for i, n := range s.way {
		if list, isForList := listOf(n.Name); isForList {
			n.Remove()
			n.Parent.Map()[list] = nil
			return
		}
		if i+1 == len(s.way) || n.IsList() || slices.Contains(patch.Words(), s.steps[i+1]) {
			n.Replace(nil, "null", true)
			return
		}
	}
}

// listOf returns the list that a key such as $deleteFromPrimitiveList/args is about.
func listOf(key string) (list string, isForList bool) {
	_, list, isForList = strings.Cut(key, "/")
	return list, isForList && patch.IsStrategicDirective(key)
}
