package fleet

import (
	"context"
	"errors"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

// giveBack succeeds, but for an object whose name says stuck, which is not written, or sick, which then fails its wait.
func (s *scene) giveBack(ctx context.Context, targets []*target) {
	if ctx.Err() != nil {
		return
	}
	s.log = append(s.log, spell(targets))
	for _, t := range targets {
		t.rollback = t.onItsWayBack()
		t.rollback.plan, t.rollback.waited = &apply.Result{Outcome: apply.Written}, &wait.Result{}
		if t.is("stuck") {
			t.rollback.plan, t.rollback.waited = &apply.Result{Plan: planner.Plan{Err: errors.New("denied")}}, nil
		}
		if t.is("sick") {
			t.rollback.waited.Err = problem.New(problem.Invalid, "still failing")
		}
	}
}

func (s *scene) writeAndRollBack() Outcome {
	outcome := s.write(false)
	s.log, s.events = nil, nil
	return s.rollBack(s.ctx, outcome, s.giveBack)
}

func TestWhatIsRolledBackAndInWhichOrder(t *testing.T) {
	for _, tt := range []struct {
		name, sizes    string
		stages         []string
		order, actions string
		exit           problem.Class
	}{
		{"nothing after a success", "1", []string{"x y"}, "", "patched patched", 0},
		{"nothing after a refusal", "", []string{"x refused"}, "", "skipped error", problem.Conflict},
		{"all batches of a stage at once", "1", []string{"x fails z"}, "x fails", "rolled-back rolled-back skipped", problem.Failed},
		{"the last stage first", "", []string{"a: x", "b: x; c: fails", "d: x"}, "b/x c/fails | a/x", "rolled-back rolled-back rolled-back skipped", problem.Failed},
		{"not what an earlier run wrote", "", []string{"same fails"}, "fails", "unchanged rolled-back", problem.Failed},
		{"not a write that was refused", "", []string{"x denied"}, "x", "rolled-back error", problem.Cluster},
		{"a write that may have landed", "", []string{"x lost"}, "x lost", "rolled-back rolled-back", problem.Cluster},
		{"not a replaced Job", "", []string{"job fails"}, "fails", "replaced rolled-back", problem.Failed},
		{"after a signal", "1", []string{"x signal z"}, "x signal", "rolled-back rolled-back skipped", problem.Interrupted},
		{"earlier stages though a later one is stuck", "", []string{"a: x", "b: stuck-fails"}, "b/stuck-fails | a/x", "rolled-back patched", problem.Failed},
		{"with the exit code of the failure", "", []string{"sick fails"}, "sick fails", "rolled-back rolled-back", problem.Failed},
	} {
		s := newScene(t, tt.sizes, tt.stages...)
		outcome := s.writeAndRollBack()
		expectLines(t, tt.name, s.log, tt.order)
		if got := actionsOf(outcome); got != tt.actions || outcome.Class() != tt.exit {
			t.Errorf("%s: got %s and exit %d, want %s and exit %d", tt.name, got, outcome.Class(), tt.actions, tt.exit)
		}
	}
}

func TestARollbackSaysWhatItDoesAndCannotDo(t *testing.T) {
	s := newScene(t, "", "a: job stuck", "b: fails")
	outcome := s.writeAndRollBack()
	expectLines(t, "events", s.events,
		"rolling back | stage 2/2 [b] batch 0/0 of 0 | job is not rolled back: a replaced Job cannot be brought back | stage 1/2 [a] batch 0/0 of 0")
	if err := outcome.Results[1].Err; err == nil || !strings.Contains(err.Error(), "the rollback failed") {
		t.Errorf("the object that is stuck has the error %v", err)
	}
}

func TestARollbackIsNotHeldToTheConditionsOfThePatch(t *testing.T) {
	s := newScene(t, "", "fails")
	patched, err := predicate.Parse("condition=Patched")
	if err != nil {
		t.Fatal(err)
	}
	conditions, failed := []predicate.Predicate{patched}, s.clusters[0].targets[0]
	s.job.Flags.For, s.job.Flags.FailOn, s.job.Wait.Strict, failed.entries[0].settings.For = conditions, conditions, true, conditions
	s.writeAndRollBack()
	if terms, action := termsAfterWrite(failed.rollback); len(terms.For)+len(terms.FailOn) > 0 || s.job.Wait.Strict || action != RolledBack {
		t.Errorf("%s with --for %v, --fail-on %v and --strict=%t", action, terms.For, terms.FailOn, s.job.Wait.Strict)
	}
}
