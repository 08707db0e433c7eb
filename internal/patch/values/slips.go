package values

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// This file finds the values that were meant for another name. Where an earlier file gives that name too, nothing else would show them.

// Review looks for such slips, given the names that the patches use.
func (s *Scope) Review(used []string) (warnings []yamldoc.Warning, err error) {
	isAssigned := func(name string) bool {
		return slices.ContainsFunc(s.assigned, func(v Value) bool { return v.Name == name })
	}
	for _, v := range s.assigned {
		joined := slices.IndexFunc(used, func(name string) bool { return strings.Contains(v.Spelling, ","+name+"=") })
		meant := slices.IndexFunc(used, func(name string) bool { return isSlip(v.Name, name) && !isAssigned(name) })
		switch {
		case joined >= 0 && v.Origin == setFlag:
			err = errors.Join(err, problem.New(problem.Invalid,
				"--set %s takes all after its = as one value; give %s a --set of its own, or pass --set-string if that is meant", v.Name, used[joined]))
		case slices.Contains(used, v.Name):
		case meant >= 0:
			err = errors.Join(err, problem.New(problem.Invalid, "%s %s: no patch uses this name (did you mean %q?); correct it, or leave it out", v.Origin, v.Name, used[meant]))
		default:
			warnings = append(warnings, yamldoc.Warning{Text: fmt.Sprintf("%s %s does nothing, as no $value has ${%[2]s}", v.Origin, v.Name)})
		}
	}
	for _, name := range slices.DeleteFunc(slices.Clone(used), isAssigned) {
		slips, isGiven := s.slipsFor(name, used)
		for _, key := range slips {
			text := fmt.Sprintf("no patch uses this key (did you mean %q?)", name)
			if isGiven {
				err = errors.Join(err, problem.At(key.At, problem.Invalid, "%s, so an earlier file's value would count; correct it, or give %s in this file too", text, name))
			} else {
				warnings = append(warnings, yamldoc.Warning{At: key.At, Text: text})
			}
		}
	}
	return warnings, err
}

// slipsFor returns the unused keys that are near a name, in the files after the last one that gives it.
func (s *Scope) slipsFor(name string, used []string) (slips []*yamldoc.Node, isGiven bool) {
	for _, f := range slices.Backward(s.files) {
		if found, _ := nodesNamed(f.root, name); len(found) > 0 {
			return slips, true
		}
		slips = append(slips, slices.DeleteFunc(nearKeys(f.root, name), func(key *yamldoc.Node) bool {
			return slices.ContainsFunc(used, func(other string) bool { return strings.HasPrefix(other+".", key.String()+".") })
		})...)
	}
	return slips, false
}

// nearKeys finds the keys beneath a node that nearly spell a name, or one step of it.
func nearKeys(n *yamldoc.Node, name string) (near []*yamldoc.Node) {
	step, rest, isNested := strings.Cut(name, ".")
	for key := range n.Map() {
		// Between braces, YAML takes replicas:3 for one key, and so it does /* why */ "replicas".
		isGarbled := strings.HasPrefix(key, step+":") || strings.HasSuffix(key, `"`+step+`"`)
		if isGarbled || isSlip(key, name) || isNested && isSlip(key, step) {
			near = append(near, n.Key(key))
		}
	}
	slices.SortFunc(near, func(a, b *yamldoc.Node) int { return strings.Compare(a.Name, b.Name) })
	if isNested && n.Has(step) {
		near = append(near, nearKeys(n.Key(step), rest)...)
	}
	return near
}

// isSlip lets names differ in their digits, as zone1 and zone2 do in a file that serves several folders of patches.
func isSlip(given, name string) bool {
	return problem.IsNear(given, name) && strings.TrimRightFunc(given, unicode.IsDigit) != strings.TrimRightFunc(name, unicode.IsDigit)
}
