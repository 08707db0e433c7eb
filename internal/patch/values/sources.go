package values

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	setFlag       = "--set"
	setStringFlag = "--set-string"
	// contextPlaceholder stands for the context in the path of a file.
	contextPlaceholder = "{context}"
)

// NoContext is the remedy for a run that needs to know its context.
const NoContext = "the run does not know its context; pass --context NAME"

// Sources are the flags that give values. Later ones win, and any assignment wins over the files.
type Sources struct {
	Files       []string
	Assignments []Assignment
}

// An Assignment is the argument of --set, or with IsString that of --set-string.
type Assignment struct {
	Text     string
	IsString bool
}

// Paths returns the files that hold the values of a context.
func (s Sources) Paths(context string) []string {
	var paths []string
	for _, pattern := range s.Files {
		paths = append(paths, strings.ReplaceAll(pattern, contextPlaceholder, context))
	}
	return paths
}

// Load returns a Scope for each context, of which "" is one that is not known. It reads each file once.
func (s Sources) Load(contexts []string) ([]*Scope, error) {
	assigned, err := s.assigned()
	if err := errors.Join(err, s.checkFiles(contexts)); err != nil {
		return nil, err
	}
	var scopes []*Scope
	var errs []error
	read, room := map[string]*file{}, yamldoc.MaxInputBytes
	for _, context := range contexts {
		scope := &Scope{Context: context, sources: s, assigned: assigned}
		for i, path := range s.Paths(context) {
			if _, isRead := read[path]; !isRead && room >= 0 {
				read[path], err = readFile(path, &room)
				if errors.Is(err, fs.ErrNotExist) && path != s.Files[i] {
					err = fmt.Errorf("%w; --values %s takes a file for each context, so write one for %s, with {} in it if that needs no values", err, s.Files[i], context)
				}
				errs = append(errs, err)
			}
			scope.files = append(scope.files, read[path])
		}
		scopes = append(scopes, scope)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return scopes, nil
}

func (s Sources) checkFiles(contexts []string) error {
	for _, pattern := range s.Files {
		switch {
		case pattern == "" || pattern == "-":
			return problem.New(problem.Invalid, "--values takes the path of a file; for the output of a command, write --values <(COMMAND)")
		case strings.Contains(pattern, contextPlaceholder) && slices.Contains(contexts, ""):
			return problem.New(problem.Invalid, "--values %s: %s", pattern, NoContext)
		}
	}
	return nil
}

// assigned reads the assignments. Its error quotes nothing, since what lacks its name may be a password.
func (s Sources) assigned() ([]Value, error) {
	var assigned []Value
	for _, a := range s.Assignments {
		name, text, hasValue := strings.Cut(a.Text, "=")
		v := Text(text)
		if v.Name, v.Origin = name, setStringFlag; !a.IsString {
			v = v.AsTyped()
			v.Origin = setFlag
		}
		if !hasValue || !validName.MatchString(name) {
			return nil, problem.New(problem.Invalid, "%s takes NAME=VALUE, with only letters, digits, _, - and dots in the name, such as replicas=3", v.Origin)
		}
		if err := checkText(v); err != nil {
			return nil, problem.New(problem.Invalid, "%w", err)
		}
		assigned = append(assigned, v)
	}
	return assigned, nil
}
