package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
)

// A scene is a run whose plans are given, and whose writes and waits end as the names of its objects say. It has no client.
//
//	same       needs no write         slow      is not ready at once
//	refused    has a plan with an error          denied    is not written
//	lost       gets no answer to its write       fails     fails its wait
//	relapses   fails when it is looked at again  unverified  fails the user's check
//	job        is replaced                       signal    is where the user interrupts
//
// A name that starts with cm is a ConfigMap, and any other a Deployment.
type scene struct {
	Observer
	*Run
	ctx       context.Context
	interrupt context.CancelCauseFunc
	// log has what was asked of the clusters, and events what the user was told.
	log, events []string
	// now moves on by pace with each batch.
	now  time.Time
	pace time.Duration
}

// newScene takes stages such as "a: x y; b: z", which has the contexts a and b. One with no colon has no --contexts.
func newScene(t *testing.T, sizes string, stages ...string) *scene {
	t.Helper()
	s := &scene{}
	s.ctx, s.interrupt = context.WithCancelCause(t.Context())
	env, job := Env{Observer: s, Began: time.Now()}, Job{HasInput: true}
	var objects []string
	for _, stage := range stages {
		var contexts []string
		for part := range strings.SplitSeq(stage, ";") {
			name, names, isNamed := strings.Cut(part, ":")
			if isNamed {
				contexts = append(contexts, strings.TrimSpace(name))
			} else {
				names = part
			}
			objects = append(objects, names)
		}
		if contexts != nil {
			env.Stages = append(env.Stages, contexts)
		}
	}
	if sizes != "" {
		var err error
		if job.Batches, err = ParseBatchSizes(sizes); err != nil {
			t.Fatal(err)
		}
	}
	s.Run = newRun(env, job)
	for i, c := range s.clusters {
		for _, name := range strings.Fields(objects[i]) {
			addPlanned(c, name)
		}
	}
	return s
}

func addPlanned(c *Cluster, name string) {
	ref := object.Ref{APIVersion: "apps/v1", Kind: "Deployment", Name: name}
	if strings.HasPrefix(name, "cm") {
		ref.APIVersion, ref.Kind = "v1", "ConfigMap"
	}
	live := &unstructured.Unstructured{}
	live.SetUID(types.UID(c.name + "/" + name))
	e := c.run.newEntry(&manifest.Patch{Identity: object.Named("p")}, ref, Patched)
	c.add(e, cluster.Resource{}, live)
	t := e.target
	step := &planner.Step{Subject: e.subject, Identity: *e.identity(), Changed: !t.is("same")}
	if t.is("refused") {
		step.Err = problem.New(problem.Conflict, "refused")
	}
	t.plan = &apply.Result{Plan: planner.Plan{Snapshot: planner.Snapshot{Live: live}, Steps: []*planner.Step{step}, Replaces: t.is("job")}}
}

func (t *target) is(word string) bool { return strings.Contains(t.ref.Name, word) }

func spell(targets []*target) string {
	var names []string
	for _, t := range targets {
		names = append(names, strings.TrimPrefix(t.cluster.name+"/"+t.ref.Name, "/"))
	}
	return strings.Join(names, " ")
}

func (s *scene) Warn(w Warning)        { s.events = append(s.events, w.Ref.Name+" "+w.Text) }
func (s *scene) RollingBack([]*Result) { s.events = append(s.events, "rolling back") }
func (s *scene) BatchBegan(b Batch) {
	s.events = append(s.events, fmt.Sprintf("stage %d/%d %v batch %d/%d of %d", b.Stage, b.Stages, b.Contexts, b.Number, b.Count, b.Objects))
}

func (s *scene) take(_ context.Context, targets []*target) (lasted bool) {
	s.log = append(s.log, "take "+spell(targets))
	s.now = s.now.Add(s.pace)
	for _, t := range targets {
		switch {
		case t.is("denied"):
			t.plan.Err = errors.New("denied")
		case t.is("lost"):
			t.plan.Outcome, t.plan.Err = apply.Unconfirmed, errors.New("no answer")
		case t.plan.Changes():
			t.plan.Outcome, t.waited = apply.Written, &wait.Result{}
		default:
			t.waited = &wait.Result{}
		}
		if t.is("fails") {
			t.waited.Err = problem.New(problem.Failed, "failed")
		}
		if t.is("signal") {
			s.interrupt(problem.New(problem.Interrupted, "interrupted"))
		}
		lasted = lasted || t.is("slow")
	}
	return lasted
}

func (s *scene) lookAgain(_ context.Context, targets []*target) {
	s.log = append(s.log, "look "+spell(targets))
	for _, t := range where(targets, func(t *target) bool { return t.is("relapses") }) {
		t.waited.Err = problem.New(problem.TimedOut, "relapsed")
	}
}

func (s *scene) check(_ context.Context, targets []*target) {
	s.log = append(s.log, "verify "+spell(targets))
	for _, t := range where(targets, func(t *target) bool { return t.is("unverified") }) {
		t.cluster.fail(problem.New(problem.Failed, "the check failed"))
	}
}

func (s *scene) write(verifies bool) Outcome {
	turns := turns{take: s.take, lookAgain: s.lookAgain, now: func() time.Time { return s.now }}
	if verifies {
		turns.verify = s.check
	}
	s.rollOut(s.ctx, turns)
	return s.outcome(s.ctx, eachStep(asWritten))
}

func actionsOf(outcome Outcome) string {
	var actions []string
	for _, r := range outcome.Results {
		actions = append(actions, string(r.Action))
	}
	return strings.Join(actions, " ")
}

func expectLines(t *testing.T, what string, got []string, want string) {
	t.Helper()
	if joined := strings.Join(got, " | "); joined != want {
		t.Errorf("%s:\n got %s\nwant %s", what, joined, want)
	}
}

func TestWhoGoesInWhichBatch(t *testing.T) {
	for _, tt := range []struct {
		name, sizes string
		stages      []string
		want        string
	}{
		{"all at once", "", []string{"x y z"}, "x y z"},
		{"configuration goes first", "2", []string{"x cm1 y cm2 z"}, "cm1 cm2 | x y | z"},
		{"what needs no write keeps its place", "1,100%", []string{"same x y"}, "same | x y"},
		{"a share is of each cluster's own objects", "50%", []string{"a: w x y z; b: x y"}, "a/w a/x b/x | a/y a/z b/y"},
		{"a small cluster ends early", "1", []string{"a: x; b: x y"}, "a/x b/x | b/y"},
		{"each stage has a canary of its own", "1,100%", []string{"a: x y z", "b: x y z"}, "a/x | a/y a/z | b/x | b/y b/z"},
		{"a stage with no objects has no turn", "", []string{"a: x", "b:", "c: x"}, "a/x | c/x"},
	} {
		var got []string
		for _, b := range newScene(t, tt.sizes, tt.stages...).schedule() {
			got = append(got, spell(b.targets))
		}
		expectLines(t, tt.name, got, tt.want)
	}
}

func TestBatchesAreAnnouncedAndNumberedWithinTheirStage(t *testing.T) {
	s := newScene(t, "1", "a: x y", "b: x; c: x")
	var places []string
	for _, r := range s.write(false).Results {
		places = append(places, fmt.Sprint(r.Context, " ", r.Stage, " ", r.Batch))
	}
	expectLines(t, "results", places, "a 1 1 | a 1 2 | b 2 1 | c 2 1")
	expectLines(t, "events", s.events, "stage 1/2 [a] batch 1/2 of 1 | stage 1/2 [a] batch 2/2 of 1 | stage 2/2 [b c] batch 1/1 of 2")
	if r := newScene(t, "", "x").write(false).Results[0]; r.Stage != 0 || r.Batch != 0 {
		t.Errorf("a plain run speaks of stage %d and batch %d", r.Stage, r.Batch)
	}
}

func TestWhatStopsARollout(t *testing.T) {
	for _, tt := range []struct {
		name, sizes  string
		stages       []string
		verifies     bool
		log, actions string
		exit         problem.Class
	}{
		{"nothing", "1", []string{"x y z"}, false, "take x | take y | look x y | take z | look x y z", "patched patched patched", 0},
		{"a plan in the last stage", "1", []string{"a: x", "b: x refused"}, false, "", "skipped skipped error", problem.Conflict},
		{"the canary's wait", "1", []string{"fails y"}, false, "take fails", "patched skipped", problem.Failed},
		{"a canary that an earlier run wrote", "1", []string{"same-fails y"}, false, "take same-fails", "unchanged skipped", problem.Failed},
		{"a write", "1", []string{"denied y"}, false, "take denied", "error skipped", problem.Cluster},
		{"a write with no answer", "1", []string{"lost y"}, false, "take lost", "error skipped", problem.Cluster},
		{"one cluster of a stage", "1", []string{"a: x y; b: fails y", "c: x"}, false, "take a/x b/fails", "patched skipped patched skipped skipped", problem.Failed},
		{"an earlier batch", "1", []string{"relapses y z"}, false, "take relapses | take y | look relapses y", "patched patched skipped", problem.TimedOut},
		{"an earlier stage", "", []string{"a: relapses", "b: x", "c: x"}, false, "take a/relapses | take b/x | look a/relapses b/x", "patched patched skipped", problem.TimedOut},
		{"a cluster that was ready before its peer", "", []string{"a: relapses; b: slow", "c: x"}, false, "take a/relapses b/slow | look a/relapses b/slow", "patched patched skipped", problem.TimedOut},
		{"a signal", "1", []string{"signal y"}, false, "take signal", "patched skipped", problem.Interrupted},
		{"the user's check", "1", []string{"x unverified z"}, true, "take x | verify x | take unverified | look x unverified | verify unverified", "patched patched skipped", problem.Failed},
		{"a failure, with no check after it", "1", []string{"fails y"}, true, "take fails", "patched skipped", problem.Failed},
		{"the lowest exit code", "", []string{"denied fails"}, false, "take denied fails", "error patched", problem.Failed},
	} {
		s := newScene(t, tt.sizes, tt.stages...)
		outcome := s.write(tt.verifies)
		expectLines(t, tt.name, s.log, tt.log)
		if got := actionsOf(outcome); got != tt.actions || outcome.Class() != tt.exit {
			t.Errorf("%s: got %s and exit %d, want %s and exit %d", tt.name, got, outcome.Class(), tt.actions, tt.exit)
		}
	}
}

func TestARerunLooksAgainOnlyAroundWritesAndWaits(t *testing.T) {
	for objects, want := range map[string]string{
		"same1 same2 same3 same4":       "take same1 | take same2 | take same3 | take same4 | look same1 same2 same3 same4",
		"same-relapses same2 same3 x":   "take same-relapses | take same2 | take same3 | look same-relapses same2 same3",
		"same1 x same3 same4":           "take same1 | take x | look same1 x | take same3 | take same4 | look same1 x same3 same4",
		"same-relapses same-slow same3": "take same-relapses | take same-slow | look same-relapses same-slow",
	} {
		s := newScene(t, "1", objects)
		s.write(false)
		expectLines(t, objects, s.log, want)
	}
	s := newScene(t, "1", "same-relapses same2 same3")
	s.clusters[0].entries[2].settings.ReplaceUnready = new(true)
	s.write(false)
	expectLines(t, "a wait that may delete a pod", s.log, "take same-relapses | take same2 | look same-relapses same2")
}

func TestALookCountsForASecondInALongRunOfQuickWrites(t *testing.T) {
	for _, tt := range []struct {
		pace time.Duration
		// thirteenth starts the name of that object, and want lists the batches after the tenth that a look follows.
		thirteenth, want string
	}{
		{0, "x", "20"},
		{300 * time.Millisecond, "x", "14 | 18 | 20"},
		{time.Second, "x", "11 | 12 | 13 | 14 | 15 | 16 | 17 | 18 | 19 | 20"},
		{0, "same", "13 | 20"},
		{0, "slow", "13 | 20"},
	} {
		names := make([]string, 20)
		for i := range names {
			names[i] = fmt.Sprint("x", i)
		}
		names[12] = tt.thirteenth
		s := newScene(t, "1", strings.Join(names, " "))
		s.pace = tt.pace
		s.write(false)
		var looks []string
		for _, line := range where(s.log, func(line string) bool { return strings.HasPrefix(line, "look") }) {
			looks = append(looks, fmt.Sprint(len(strings.Fields(line))-1))
		}
		expectLines(t, fmt.Sprint(tt.pace, " ", tt.thirteenth), looks, "2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | "+tt.want)
	}
}

func TestAnObjectThatTwoContextsLeadToIsWrittenThroughTheFirst(t *testing.T) {
	s := newScene(t, "", "a: x y", "b: x y")
	first, second := s.clusters[0].targets, s.clusters[1].targets
	second[0].live.SetUID(first[0].live.GetUID())
	s.schedule()
	expectLines(t, "first", []string{spell(where(slices.Concat(first, second), (*target).isFirst))}, "a/x a/y b/y")
}

func TestEachBatchHasItsOwnTimeout(t *testing.T) {
	s := newScene(t, "1", "x y")
	longAgo := time.Now().Add(-time.Hour)
	s.deadlines.start = longAgo
	var isAnew []string
	s.rollOut(s.ctx, turns{lookAgain: s.lookAgain, now: time.Now, take: func(ctx context.Context, targets []*target) bool {
		isAnew = append(isAnew, fmt.Sprint(s.deadlines.start.After(longAgo)))
		return s.take(ctx, targets)
	}})
	expectLines(t, "counted anew", isAnew, "false | true")
}

func TestAClusterThatCannotBeReadStopsEveryStage(t *testing.T) {
	s := newScene(t, "", "a: x", "b:")
	s.clusters[1].abandon(errors.New("connection refused"))
	if outcome := s.write(false); len(s.log) > 0 || outcome.Class() != problem.Cluster || !outcome.Contexts[1].Unread {
		t.Errorf("got %q and %+v", s.log, outcome)
	}
}

func TestWhatFailsBesideATargetsPlanAndWaitStopsARolloutToo(t *testing.T) {
	for name, fail := range map[string]func(*target){
		"the readers to restart cannot be listed": func(t *target) { t.entries[0].trigger.Err = errors.New("forbidden") },
		"an object joins a selector and fails": func(t *target) {
			addNewcomers(t.cluster, []wait.Result{{Ref: object.Ref{Kind: "Pod", Name: "new"}, Err: errors.New("failed")}})
		},
	} {
		s := newScene(t, "", "a: cm", "b: cm")
		s.rollOut(s.ctx, turns{lookAgain: s.lookAgain, now: time.Now, take: func(ctx context.Context, targets []*target) bool {
			fail(targets[0])
			return s.take(ctx, targets)
		}})
		expectLines(t, name, s.log, "take a/cm")
	}
}
