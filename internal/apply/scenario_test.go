package apply_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// A turn is one writer's action on a Widget, and what must be so afterwards.
type turn struct {
	do action
	// spec is YAML without its outer braces. owners lists each manager's fields beneath spec: "a: image; helm: data.k replicas".
	// Left empty, each must be as after the turn before.
	spec, owners string
	// exit is the class of the action's errors, and conflicts lists what it takes or would take: "image from helm".
	exit      problem.Class
	conflicts string
	// says must be part of its errors, warnings and notes. Left empty, it must have no error or note.
	says string
	// requests, if given, lists all that kpatch sends after its first read.
	requests string
}

// An action returns nil if it is not kpatch's.
type action func(*world) *apply.Result

// world is a simulated Widget, with an engine that is connected to it.
type world struct {
	*simulate.Object
	t        testing.TB
	engine   apply.Engine
	resource cluster.Resource
	requests []string
	// before holds, by the number of a request, what another writer does just before it. The answer to request lost never arrives.
	before map[int]action
	lost   int
	// committed is kpatch's last write.
	committed *apply.Result
}

func newWorld(t testing.TB) *world {
	kind := simulate.Widget()
	w := &world{Object: simulate.New(kind, "one"), t: t}
	w.resource = cluster.Resource{GroupVersionResource: kind.GroupVersion().WithResource("widgets"), Kind: kind.Kind, Namespaced: true}
	client, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: w})
	w.check(err)
	w.engine = apply.Engine{Client: client}
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.URL.Path, "/openapi/") {
		return w.Object.RoundTrip(request)
	}
	switch {
	case request.Method == http.MethodGet:
		w.requests = append(w.requests, "read")
	case request.URL.Query().Has("dryRun"):
		w.requests = append(w.requests, "try")
	default:
		w.requests = append(w.requests, "write")
	}
	if other := w.before[len(w.requests)]; other != nil {
		other(w)
	}
	response, err := w.Object.RoundTrip(request)
	if len(w.requests) == w.lost {
		return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
	}
	return response, err
}

func play(t *testing.T, scenarios map[string][]turn) {
	t.Helper()
	for name, turns := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, wantSpec, wantOwners := newWorld(t), "", ""
			for i, turn := range turns {
				w.requests, w.before, w.lost = nil, map[int]action{}, 0
				got := reportOf(turn.do(w))
				wantSpec, wantOwners = cmp.Or(turn.spec, wantSpec), cmp.Or(turn.owners, wantOwners)
				expect := func(what string, got, want any) {
					if got != want {
						t.Errorf("turn %d: got %s %v, want %v", i+1, what, got, want)
					}
				}
				expect("the spec", fields.JSON(w.Get().Object["spec"]), fields.JSON(spec(wantSpec)["spec"]))
				expect("the owners", w.owners(), wantOwners)
				expect("the exit code", problem.ClassOf(got.err), turn.exit)
				expect("the conflicts", strings.Join(got.conflicts, ", "), turn.conflicts)
				if turn.requests != "" {
					expect("the requests", cmp.Or(strings.Join(w.requests, " "), "none"), turn.requests)
				}
				said := fmt.Sprint(got.err, got.notes, got.warnings)
				if !strings.Contains(said, turn.says) || turn.says == "" && len(got.notes) > 0 || t.Failed() {
					t.Fatalf("turn %d: kpatch said %s, want %q", i+1, said, turn.says)
				}
			}
		})
	}
}

type report struct {
	err                        error
	conflicts, notes, warnings []string
}

func reportOf(result *apply.Result) report {
	if result == nil {
		return report{}
	}
	r := report{err: result.Err}
	for _, step := range result.Steps {
		r.err, r.notes, r.warnings = errors.Join(r.err, step.Err, step.Shortfall), append(r.notes, step.Notes...), slices.Concat(r.warnings, step.Warnings, step.Consequences)
		for _, conflict := range step.Conflicts {
			r.conflicts = append(r.conflicts, shorten(conflict.Path)+" from "+nameOf(conflict.Manager))
		}
	}
	return r
}

func spec(text string) map[string]any { return simulate.Parse("spec: {" + text + "}") }

func shorten(path string) string {
	return strings.TrimPrefix(strings.ReplaceAll(path, "name=", ""), "spec.")
}

// nameOf gives a patch's name for its manager.
func nameOf(manager string) string {
	if object.IsGenerated(manager) {
		return strings.Split(manager, "-")[1]
	}
	return manager
}

// owners leaves out the key of a list entry, which goes with the entry. It shows the note of an unfinished write, which no turn expects.
func (w *world) owners() string {
	owners, err := fields.ReadOwners(w.Get().GetManagedFields())
	w.check(err)
	held := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(owners)) {
		if path.Parent().Within(fields.At("spec")) && !path.IsKey() || strings.HasSuffix(path.Name(), "-pending") {
			for _, manager := range owners[path].Managers() {
				held[nameOf(manager)] = append(held[nameOf(manager)], shorten(path.String()))
			}
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(held)) {
		lines = append(lines, name+": "+strings.Join(held[name], " "))
	}
	return strings.Join(lines, "; ")
}

// helm is the owner, which applies server-side, with force.
func helm(text string) action {
	return func(w *world) *apply.Result {
		w.check(w.Apply("helm", spec(text), true))
		return nil
	}
}

// edit is a controller that sets the value at a JSON pointer.
func edit(pointer string, value any) action {
	return func(w *world) *apply.Result {
		w.check(w.JSONPatch("controller", []cluster.Operation{{Op: "add", Path: pointer, Value: value}}))
		return nil
	}
}

// racing lets another writer act just before request number n, from 1, of an action.
func racing(do action, n int, other action) action {
	return func(w *world) *apply.Result {
		w.before[n] = other
		return do(w)
	}
}

func losingAnswer(do action, n int) action {
	return func(w *world) *apply.Result {
		w.lost = n
		return do(w)
	}
}

// patchOf reads "NAME FLAGS: SPEC", or a JSON patch in the place of SPEC. A name that ends in .yaml is a file's, and any other was chosen by the user.
func (w *world) patchOf(text string) *planner.Patch {
	head, body, hasBody := strings.Cut(text, ": ")
	words := strings.Fields(head)
	patch := &planner.Patch{
		Patch: &manifest.Patch{}, Identity: object.Named(words[0]),
		Force: slices.Contains(words, "--force"), NoUndo: slices.Contains(words, "--no-undo"), TakeOver: slices.Contains(words, "--take-over"),
	}
	if strings.HasSuffix(words[0], ".yaml") {
		patch.Identity = object.Derived(words[0], words[0])
	}
	for _, word := range words {
		if set, ok := strings.CutPrefix(word, "--patch-set="); ok {
			patch.PatchSet = set
		}
		if reason, ok := strings.CutPrefix(word, "--reason="); ok {
			patch.Reason = reason
		}
	}
	if hasBody {
		if !strings.HasPrefix(body, "[") {
			body = "spec: {" + body + "}"
		}
		read, err := manifest.Read(manifest.Input{Inline: []string{body}, Fragments: true})
		w.check(err)
		patch.Patch = read[0]
	}
	return patch
}

func (w *world) patchesOf(texts []string) []*planner.Patch {
	var patches []*planner.Patch
	for _, text := range texts {
		patches = append(patches, w.patchOf(text))
	}
	return patches
}

// subjectsOf takes a text with no spec for a name alone.
func (w *world) subjectsOf(texts ...string) []planner.Subject {
	var subjects []planner.Subject
	for _, text := range texts {
		if patch := w.patchOf(text); strings.Contains(text, ": ") {
			subjects = append(subjects, patch)
		} else {
			subjects = append(subjects, &planner.ByName{Identity: patch.Identity})
		}
	}
	return subjects
}

func (w *world) commit(planned *apply.Result) *apply.Result {
	w.committed = w.engine.Commit(w.t.Context(), planned)
	return w.committed
}

func patch(texts ...string) action {
	return func(w *world) *apply.Result {
		return w.commit(w.engine.Plan(w.t.Context(), w.resource, w.Get(), planner.Request{Apply: w.patchesOf(texts)}))
	}
}

func revert(texts ...string) action {
	return func(w *world) *apply.Result {
		return w.commit(w.engine.Plan(w.t.Context(), w.resource, w.Get(), planner.Request{Revert: w.subjectsOf(texts...)}))
	}
}

func keepValues(texts ...string) action {
	return func(w *world) *apply.Result {
		return w.commit(w.engine.Plan(w.t.Context(), w.resource, w.Get(), planner.Request{Revert: w.subjectsOf(texts...), KeepValues: true}))
	}
}

// exchange reverts one patch and applies another in one write.
func exchange(old, text string) action {
	return func(w *world) *apply.Result {
		request := planner.Request{Revert: w.subjectsOf(old), Apply: []*planner.Patch{w.patchOf(text)}}
		return w.commit(w.engine.Plan(w.t.Context(), w.resource, w.Get(), request))
	}
}

func rollBack(w *world) *apply.Result {
	return w.commit(w.engine.PlanRollback(w.t.Context(), w.committed))
}

// status requires a patch to be "in place", "not applied", "outdated", or "drifted" at some paths.
func status(text, want string) action {
	return func(w *world) *apply.Result {
		result := w.engine.Plan(w.t.Context(), w.resource, w.Get(), planner.Inspection(w.subjectsOf(text)))
		presence, got := result.Steps[0].Presence, "in place"
		switch {
		case !presence.Carried:
			got = "not applied"
		case len(presence.Drifts) > 0:
			got = "drifted"
			for _, drift := range presence.Drifts {
				got += " " + shorten(drift.Path.String())
			}
		case presence.Outdated:
			got = "outdated"
		}
		if got != want {
			w.t.Errorf("the patch is %s, want %s", got, want)
		}
		return result
	}
}
