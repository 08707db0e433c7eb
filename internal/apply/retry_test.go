package apply

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/simulate"
)

func TestWhatAnAnswerToAWriteMeans(t *testing.T) {
	widgets, cause := schema.GroupResource{Resource: "widgets"}, errors.New("no")
	for name, c := range map[string]struct {
		err                  error
		byVersion, byContent reply
	}{
		"success":               {nil, landed, landed},
		"another version":       {apierrors.NewConflict(widgets, "one", cause), guardFailed, guardFailed},
		"a deleted object":      {apierrors.NewNotFound(widgets, "one"), guardFailed, guardFailed},
		"invalid, or a test":    {apierrors.NewInvalid(schema.GroupKind{Kind: "Widget"}, "one", nil), refused, guardFailed},
		"no permission":         {apierrors.NewForbidden(widgets, "one", cause), refused, refused},
		"too many requests":     {apierrors.NewTooManyRequests("later", 1), refused, refused},
		"a timeout of a server": {apierrors.NewTimeoutError("slow", 0), unanswered, unanswered},
		"an unavailable server": {apierrors.NewServiceUnavailable("down"), unanswered, unanswered},
		"a broken connection":   {io.ErrUnexpectedEOF, unanswered, unanswered},
		"a signal":              {context.Canceled, unanswered, unanswered},
	} {
		if got := (guard{}).interpret(c.err); got != c.byVersion {
			t.Errorf("%s, guarded by version: got reply %d, want %d", name, got, c.byVersion)
		}
		if got := (guard{byContent: true}).interpret(c.err); got != c.byContent {
			t.Errorf("%s, guarded by content: got reply %d, want %d", name, got, c.byContent)
		}
	}
}

// widget returns version 1 of an object whose image helm owns, after some edits.
func widget(t *testing.T, edits ...func(*unstructured.Unstructured)) *unstructured.Unstructured {
	t.Helper()
	server := simulate.New(simulate.Widget(), "one")
	if err := server.Apply("helm", simulate.Parse("spec: {image: v1}"), false); err != nil {
		t.Fatal(err)
	}
	live := server.Get()
	live.SetResourceVersion("1")
	for _, edit := range edits {
		edit(live)
	}
	return live
}

func setting(value any, names ...string) func(*unstructured.Unstructured) {
	return func(obj *unstructured.Unstructured) { fields.Put(obj.Object, fields.At(names...), value) }
}

func planOn(t *testing.T, live *unstructured.Unstructured, steps ...*planner.Step) planner.Plan {
	t.Helper()
	snapshot, err := planner.NewSnapshot(live, nil)
	if err != nil {
		t.Fatal(err)
	}
	return planner.Plan{Snapshot: snapshot, After: snapshot.Before, Steps: steps}
}

func TestWhenAPlanSurvivesAnotherWrite(t *testing.T) {
	newer, status := setting("2", "metadata", "resourceVersion"), setting(map[string]any{"ready": true}, "status")
	ordinary, replacing := planOn(t, widget(t)), planOn(t, widget(t))
	replacing.Replaces = true
	pinned := planOn(t, widget(t), &planner.Step{Subject: &planner.Patch{Patch: &manifest.Patch{ResourceVersion: "1"}}})
	for name, c := range map[string]struct {
		plan   planner.Plan
		latest *unstructured.Unstructured
		holds  bool
	}{
		"the same version":             {pinned, widget(t), true},
		"a new status":                 {ordinary, widget(t, newer, status), true},
		"a new status, for a Job":      {replacing, widget(t, newer, status), false},
		"a new status, and a version":  {pinned, widget(t, newer, status), false},
		"a new value":                  {ordinary, widget(t, newer, setting("v2", "spec", "image")), false},
		"other owners":                 {ordinary, widget(t, newer, setting([]any{}, "metadata", "managedFields")), false},
		"another object of equal spec": {ordinary, widget(t, newer, setting("other", "metadata", "uid")), false},
	} {
		snapshot, holds := holdsOn(c.plan, c.latest)
		if holds != c.holds || holds && snapshot.Live.GetResourceVersion() != c.latest.GetResourceVersion() {
			t.Errorf("%s: got %v on version %s, want %v", name, holds, snapshot.Live.GetResourceVersion(), c.holds)
		}
	}
}

func TestWhichAttemptsAreGuardedByContent(t *testing.T) {
	secret := widget(t, setting("v1", "apiVersion"), setting("Secret", "kind"))
	for name, c := range map[string]struct {
		live *unstructured.Unstructured
		want []int
	}{
		"every other one, after two": {widget(t), []int{2, 4}},
		"none for a Secret":          {secret, nil},
		"none with no owners":        {widget(t, setting([]any{}, "metadata", "managedFields")), nil},
	} {
		got := slices.DeleteFunc([]int{0, 1, 2, 3, 4, 5}, func(attempt int) bool { return !guardFor(planOn(t, c.live), c.live, attempt).byContent })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got attempts %v, want %v", name, got, c.want)
		}
	}
}

func TestWhatShowsThatAnUnconfirmedWriteLanded(t *testing.T) {
	patched := setting("v2", "spec", "image")
	image := undo.Field{Intent: undo.Set, Difference: fields.Difference{Path: fields.At("spec", "image"), Form: fields.Leaf, After: fields.Holding("v2")}}
	oneShot := planOn(t, widget(t), &planner.Step{Changed: true, OneShots: []undo.Field{image}})
	releasing := planOn(t, widget(t, func(obj *unstructured.Unstructured) {
		obj.SetDeletionTimestamp(new(metav1.Now()))
		obj.SetFinalizers([]string{"last"})
	}))
	holding := releasing
	releasing.After.Content = undo.ContentOf(widget(t))
	gone := problem.New(problem.NotFound, "gone")
	for name, c := range map[string]struct {
		plan  planner.Plan
		read  *unstructured.Unstructured
		err   error
		shows bool
	}{
		"its values are there":          {oneShot, widget(t, patched), nil, true},
		"its values are not":            {oneShot, widget(t), nil, false},
		"another object has its values": {oneShot, widget(t, patched, setting("other", "metadata", "uid")), nil, false},
		"it has let the object go":      {releasing, nil, gone, true},
		"somebody else has":             {holding, nil, gone, false},
		"the read fails":                {releasing, nil, io.ErrUnexpectedEOF, false},
	} {
		if got := showsWrite(c.plan, c.read, c.err); got != c.shows {
			t.Errorf("%s: got %v, want %v", name, got, c.shows)
		}
	}
}
