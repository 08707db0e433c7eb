package values

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	contextName       = "context"
	environmentPrefix = "env."
	environment       = "the environment"
)

// A Scope has the values of one context.
type Scope struct {
	// Context is empty if the run does not know it.
	Context  string
	sources  Sources
	files    []*file
	assigned []Value
}

// errNotGiven marks a name of which no flag and no file says anything.
var errNotGiven = errors.New("has no value")

// Lookup returns what a name stands for. Its error has a remedy, and shows no value.
func (s *Scope) Lookup(name string) (Value, error) {
	given, err := s.given(name)
	variable, isVariable := strings.CutPrefix(name, environmentPrefix)
	switch {
	case name != contextName && !isVariable:
		if errors.Is(err, errNotGiven) {
			err = fmt.Errorf("${%s} %w; %s", name, err, s.remedy(name))
		}
		return given, err
	case err == nil:
		return Value{}, fmt.Errorf("${%s} is never taken from %s, which gives it too; give that value another name", name, given.Origin)
	case isVariable:
		return fromEnvironment(name, variable)
	case s.Context == "":
		return Value{}, errors.New("${context} has no value, as " + NoContext)
	}
	return Value{Name: name, Data: s.Context, Spelling: s.Context, Origin: "the kubeconfig"}, nil
}

// fromEnvironment takes an empty variable for a missing one, since that is what CI makes of a secret which does not exist.
func fromEnvironment(name, variable string) (Value, error) {
	v := Text(os.Getenv(variable))
	if v.Name, v.Origin = name, environment; v.Spelling == "" {
		return Value{}, fmt.Errorf("${%s} has no value, as the variable is empty or not set; export %s", name, variable)
	}
	return v, checkText(v)
}

// checkText refuses bytes that JSON would change without a word.
func checkText(v Value) error {
	if !utf8.ValidString(v.Spelling) {
		return fmt.Errorf("${%s} from %s is not UTF-8 text; convert it, or give it in base64", v.Name, v.Origin)
	}
	return nil
}

// given returns the last word that the flags and files have on a name.
func (s *Scope) given(name string) (Value, error) {
	for _, v := range slices.Backward(s.assigned) {
		if v.Name == name {
			return v, nil
		}
	}
	for _, f := range slices.Backward(s.files) {
		switch found, hiding := nodesNamed(f.root, name); {
		case len(found) > 1:
			return Value{}, fmt.Errorf("${%s} is given twice, at %s and %s; keep one", name, found[0].At, found[1].At)
		case len(found) == 1:
			return valueAt(found[0], name), checkScalar(found[0], name)
		case len(hiding) > 0:
			return Value{}, fmt.Errorf("${%s} has no value, as %s at %s is no map; nest the name beneath it, or delete that key", name, hiding[0], hiding[0].At)
		}
	}
	return Value{}, errNotGiven
}

// checkScalar refuses null too, which would remove a field.
func checkScalar(n *yamldoc.Node, name string) error {
	switch n.Value.(type) {
	case nil:
		return fmt.Errorf(`${%s} has no value at %s; give it one there ("" for empty text), or delete that key`, name, n.At)
	case []any, map[string]any:
		return fmt.Errorf("${%s} is a map or list at %s, and a value is one text, number or boolean; name a key inside it, or put it in quotes", name, n.At)
	}
	return nil
}

func (s *Scope) remedy(name string) string {
	places := "a file for --values"
	if len(s.sources.Files) > 0 {
		places = strings.Join(s.sources.Files, " or ")
	}
	return fmt.Sprintf("add it to %s, or pass --set %s=VALUE", places, name)
}
