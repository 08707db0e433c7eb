package apply

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// A session takes one object through the reads, plans and writes of one call to the Engine.
type session struct {
	Result
	engine Engine
	// sent lists the direct writes so far. Each is followed by a new plan.
	sent []sentWrite
}

// planState says how well a plan is known to fit the object.
type planState int

const (
	// unplanned has no plan yet, or one for a version of the object that is gone.
	unplanned planState = iota
	// maybeStale has a plan whose dry runs may have seen another version of the object than its snapshot.
	maybeStale
	// consistent has a plan that rests on one version of the object.
	consistent
)

// converge plans, and with commit writes. Whenever the object has changed under either, it reads it and starts over.
func (s *session) converge(ctx context.Context, commit bool) {
	for attempt := range cluster.Attempts(ctx, immediateRetries) {
		if attempt > 0 {
			s.rebase()
		}
		if s.state == unplanned {
			if commit {
				s.companions.drop(ctx, s.Latest, s.companions.known)
			}
			s.plan(ctx)
		}
		stale := s.state == maybeStale
		if commit && !stale && !s.Blocked() {
			stale, s.Err = s.write(ctx, attempt)
		}
		if !stale {
			return
		}

		fresh, err := s.engine.reread(ctx, &s.Result)
		s.Latest = cmp.Or(fresh, s.Latest)
		// When the answer to a write was lost, its retry finds that write in the way.
		if s.Outcome == Unconfirmed && showsWrite(s.Plan, fresh, err) {
			s.Err = s.finish(ctx, nil)
			return
		}
		if err != nil {
			s.giveUp(err)
			return
		}
		s.Outcome = NotWritten
	}
	s.giveUp(errBusy)
}

// plan takes a snapshot of the latest read, and plans the operation on it.
func (s *session) plan(ctx context.Context) {
	snapshot, err := planner.NewSnapshot(s.Latest, s.engine.Secrets)
	s.engine.Secrets.LearnFrom(snapshot.Ref, s.Latest.Object)
	s.state, s.companions = consistent, companions{engine: s.engine}
	lacksCompanion := false
	if err == nil {
		lacksCompanion, err = s.companions.read(ctx, &snapshot)
	}
	if err != nil {
		s.Plan = planner.Plan{Snapshot: snapshot, Err: err}
		return
	}
	var runner *dryRunner
	for ; ; snapshot.Before = *runner.corrected {
		runner = &dryRunner{ctx: ctx, engine: s.engine, resource: s.Resource, snapshot: snapshot}
		runner.checkConversions = sync.OnceValue(runner.tryConversions)
		s.Plan = s.operation.Plan(runner, snapshot)
		if s.Unchecked = s.engine.MayPredict && runner.needsStandIn(s.Plan); s.Unchecked {
			s.Plan = s.operation.Plan(&standIn{Server: runner, live: snapshot.Live, isDenied: !runner.hasAnswered}, snapshot)
		}
		if runner.corrected == nil {
			break
		}
	}
	// Another run may have just replaced the companion that is missing.
	if runner.sawOtherVersion || lacksCompanion {
		s.state = maybeStale
	}
	learnFromPlan(s.engine.Secrets, s.Plan)
	s.keepSentSteps()
	if changesObject(s.Plan) && !s.Blocked() {
		s.Err = s.storeRecords(ctx)
		s.Unchecked = s.Unchecked || s.companions.areUnchecked
	}
}

// rebase moves the plan to the latest read if it still holds there, and otherwise calls for a new one.
func (s *session) rebase() {
	if snapshot, holds := holdsOn(s.Plan, s.Latest); holds && s.state != unplanned {
		s.state, s.Snapshot = consistent, snapshot
	} else {
		s.state = unplanned
	}
}

// giveUp ends the loop with an error. The steps of a plan that may be stale are dropped, since they may be about an object that is gone.
func (s *session) giveUp(err error) {
	if s.state == maybeStale {
		s.Steps = nil
	}
	if problem.ClassOf(err) == problem.NotFound {
		s.Outcome = NotWritten
	}
	s.Err = err
}

// learnFromPlan has the earlier values masked too, and those that only the change shows to be credentials.
func learnFromPlan(secrets *object.Redactor, plan planner.Plan) {
	if secrets == nil {
		return
	}
	records := slices.Concat(plan.Before.Records, plan.Before.WithCompanions())
	if plan.Changes() {
		records = append(records, plan.After.Records...)
		secrets.Add(credential.Moved(plan.Before.Content, plan.After.Content)...)
		secrets.Add(plan.ReplacedCredentials()...)
		secrets.AddPrivate(plan.ReplacedFromEnvironment()...)
	}
	secrets.Add(plan.Before.MarkedCredentials()...)
	for _, record := range records {
		secrets.AddPrivate(record.History.Private()...)
		if !plan.Ref.IsSecret() {
			// The history also has those that only the name of a value has shown to be credentials.
			secrets.Add(slices.Concat(record.Credentials(), record.History.Credentials)...)
			continue
		}
		earlier := map[string]any{}
		for _, f := range record.Fields {
			if f.Path.Parent() == fields.At("data") {
				earlier[string(f.Path)] = f.Before.Value
			}
		}
		secrets.Learn(map[string]any{"data": earlier})
	}
}
