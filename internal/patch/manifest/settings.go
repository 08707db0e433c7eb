package manifest

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

const (
	// maxManagerBytes is the API server's limit.
	maxManagerBytes = 128
	maxNameBytes    = 1024
)

// Settings steer kpatch for one patch. They come from annotations or from flags; what is not given is zero.
type Settings struct {
	Name, FieldManager, Reason  string
	Force, Wait, ReplaceUnready *bool
	NoUndo                      *bool
	Timeout, StableFor          *time.Duration
	// Restart asks to roll the workloads that read a changed key, and RestartNamed to roll these, spelt as deployment.apps/web.
	Restart      *bool
	RestartNamed []string
	For, FailOn  []predicate.Predicate
	// Pin asks the API server to apply the patch to every write. When it is nil, a patch stays as it is, pinned or not.
	Pin *bool
	// Once makes the patch a request that keeps no record. It has no flag.
	Once *bool
}

// Over returns s, completed by what only weaker gives.
func (s Settings) Over(weaker Settings) Settings {
	s.Name, s.FieldManager = cmp.Or(s.Name, weaker.Name), cmp.Or(s.FieldManager, weaker.FieldManager)
	s.Reason = cmp.Or(s.Reason, weaker.Reason)
	s.Force, s.Wait = cmp.Or(s.Force, weaker.Force), cmp.Or(s.Wait, weaker.Wait)
	s.ReplaceUnready, s.Timeout = cmp.Or(s.ReplaceUnready, weaker.ReplaceUnready), cmp.Or(s.Timeout, weaker.Timeout)
	s.StableFor, s.NoUndo = cmp.Or(s.StableFor, weaker.StableFor), cmp.Or(s.NoUndo, weaker.NoUndo)
	if len(s.RestartNamed) == 0 && (s.Restart == nil || *s.Restart) {
		s.RestartNamed = weaker.RestartNamed
	}
	s.Restart, s.Pin = cmp.Or(s.Restart, weaker.Restart), cmp.Or(s.Pin, weaker.Pin)
	if len(s.For) == 0 {
		s.For = weaker.For
	}
	if len(s.FailOn) == 0 {
		s.FailOn = weaker.FailOn
	}
	return s
}

// CheckFieldManager refuses a field manager that the server would refuse.
func CheckFieldManager(manager string) error {
	return checkLabel("a field manager", manager, maxManagerBytes)
}

// CheckName refuses a name for a patch that could not be stored and shown.
func CheckName(name string) error { return checkLabel("a patch's name", name, maxNameBytes) }

// CheckReason refuses a reason that would crowd the record. It may have several lines, as a commit message does.
func CheckReason(reason string) error {
	return checkLabel("a reason", strings.Join(strings.Fields(reason), " "), maxNameBytes)
}

func checkLabel(what, text string, limit int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return problem.New(problem.Invalid, "%s cannot be empty", what)
	case len(text) > limit:
		return problem.New(problem.Invalid, "%s may have at most %d bytes, and this has %d", what, limit, len(text))
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return problem.New(problem.Invalid, "%s may hold only printable characters", what)
	}
	return nil
}
