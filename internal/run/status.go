package run

import (
	"context"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/problem"
)

// Status says which patches are on some objects, and whether each is still in place.
func Status(ctx context.Context, env Env, request Request) Outcome {
	s := newState(env, request)
	s.takesCarriers = true
	bounded, cancel := s.findPatched(ctx)
	defer cancel()
	s.plan(func(t *target) *apply.Plan { return s.engine.Inspect(bounded, t.resource, t.live, t.patches()) })
	if len(s.entries) == 0 && len(s.errs) == 0 && (s.hasInput() || s.namesPatch()) {
		s.fail(problem.New(problem.NotFound, "no object matches or carries the patch; kpatch status -A lists those that are live"))
	}
	outcome := s.outcome(ctx, view{standings: true})
	for _, result := range outcome.Results {
		outcome.Differs = outcome.Differs || result.Standing != "" && result.Standing != InPlace
	}
	return outcome
}

func (r *Result) addStanding(presence apply.Presence) {
	r.Action, r.Applied = Unchanged, presence.Applied
	switch {
	case !presence.Carried:
		r.Standing = NotApplied
	case presence.Lost:
		r.Standing = RecordLost
	case len(presence.Drifts) > 0:
		r.Standing = Drifted
	case presence.Outdated:
		r.Standing, r.Notes = NotApplied, append(r.Notes, "has another version of the patch; kpatch diff shows the difference")
	default:
		r.Standing = InPlace
	}
	for _, drift := range presence.Drifts {
		if len(drift.Managers) == 0 {
			r.Drifted = append(r.Drifted, Drift{Path: drift.Path.String()})
		}
		for _, manager := range drift.Managers {
			r.Drifted = append(r.Drifted, Drift{Path: drift.Path.String(), Manager: manager})
		}
	}
	if presence.Caveat != nil {
		r.Notes = append(r.Notes, presence.Caveat.Error())
	}
}
