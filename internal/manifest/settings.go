package manifest

import (
	"cmp"
	"time"

	"kpatch.io/kpatch/internal/kinds"
)

// Settings steer kpatch for one patch. They come from annotations or from flags; what is not given is zero.
type Settings struct {
	Name, FieldManager          string
	Force, Wait, ReplaceUnready *bool
	Timeout                     *time.Duration
	For, FailOn                 []kinds.Predicate
}

// Over returns s, completed by what only weaker gives.
func (s Settings) Over(weaker Settings) Settings {
	s.Name, s.FieldManager = cmp.Or(s.Name, weaker.Name), cmp.Or(s.FieldManager, weaker.FieldManager)
	s.Force, s.Wait = cmp.Or(s.Force, weaker.Force), cmp.Or(s.Wait, weaker.Wait)
	s.ReplaceUnready, s.Timeout = cmp.Or(s.ReplaceUnready, weaker.ReplaceUnready), cmp.Or(s.Timeout, weaker.Timeout)
	if len(s.For) == 0 {
		s.For = weaker.For
	}
	if len(s.FailOn) == 0 {
		s.FailOn = weaker.FailOn
	}
	return s
}
