package pin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/problem"
)

// This file is where pins meet package policy: it compiles their patches, and reads what their objects remember.

var annotationsPath = fields.At("metadata", "annotations")

// compile takes as its sample the object without any version of the patch.
func compile(ctx context.Context, client *cluster.Client, patch *planner.Patch, r Record, resource cluster.Resource, live *unstructured.Unstructured) (*policy.Program, error) {
	state, err := undo.Load(live)
	if err != nil {
		return nil, problem.New(problem.Failed, "%w", err)
	}
	if state.Home.Beside && !kinds.PassesAnnotationsOn(r.Kind()) {
		return nil, problem.At(patch.At, problem.Invalid, "cannot be pinned: admission drops kpatch's annotations from this object, and a pin keeps its memory in one; apply it without --pin")
	}
	if mark, isPinned := MarkOf(live, r.Mark.Identity()); isPinned {
		if state, err = lifted(state, mark); err != nil {
			return nil, err
		}
	}
	base := withoutPins(state.Rewind(r.Mark.Manager, r.Mark.APIVersion).Content)
	in := expand.Input{Patch: patch.Patch, Object: live, Base: base, Live: base, Selected: patch.Selected}
	in.Schema.KeysOf = func(path fields.Path) []string { return kinds.EntryKeys(r.Kind(), path.String()) }
	if in.Schema.ParseableType, err = client.Discovery.Schema(ctx, resource); err != nil {
		return nil, err
	}
	return policy.Compile(policy.Input{ID: r.Mark.Memory, Input: in})
}

// lifted returns a state as the owner wants it, without a pin. Nobody owns what goes with the pin.
func lifted(state undo.State, mark marks.Pin) (undo.State, error) {
	memory, found, err := policy.Read(state.Content, mark.Memory)
	if err != nil {
		return state, problem.New(problem.Failed, "%w; to give up the owner's values, revert the patch with --keep-values", err)
	}
	pinned := fields.NewFinder(state.Content)
	if found {
		state.Content = memory.Restore(state.Content)
	}
	state.Content, state.Owners = withoutPin(state.Content, mark), maps.Clone(state.Owners)
	restored := fields.NewFinder(state.Content)
	maps.DeleteFunc(state.Owners, func(path fields.Path, _ fields.Group) bool {
		return pinned.Find(path).Present && !restored.Find(path).Present
	})
	return state, nil
}

// withAnnotations returns content whose annotations an edit has changed. It shares the rest.
func withAnnotations(content map[string]any, edit func(annotations map[string]any)) map[string]any {
	copied := func(v any) map[string]any {
		into := map[string]any{}
		from, _ := v.(map[string]any)
		maps.Copy(into, from)
		return into
	}
	content = copied(content)
	metadata := copied(content["metadata"])
	annotations := copied(metadata["annotations"])
	edit(annotations)
	content["metadata"], metadata["annotations"] = metadata, annotations
	return content
}

// withPin adds a mark, and a memory that knows nothing yet.
func withPin(content map[string]any, mark marks.Pin) map[string]any {
	return withAnnotations(content, func(annotations map[string]any) {
		annotations[mark.Key()], annotations[policy.Key(mark.Memory)] = mark.Text(), policy.Start
	})
}

// withoutPin removes a mark, and every memory that has none. kubectl rollout undo can bring back that of an earlier version.
func withoutPin(content map[string]any, mark marks.Pin) map[string]any {
	others := slices.DeleteFunc(marks.PinsIn(content), func(other marks.Pin) bool { return other.Manager == mark.Manager })
	return withAnnotations(content, func(annotations map[string]any) {
		delete(annotations, mark.Key())
		for _, id := range policy.IDs(content) {
			if !slices.ContainsFunc(others, func(other marks.Pin) bool { return other.Memory == id }) {
				delete(annotations, policy.Key(id))
			}
		}
	})
}

// withoutPins removes all marks and memory, and leaves the values.
func withoutPins(content map[string]any) map[string]any {
	return withAnnotations(content, func(annotations map[string]any) {
		maps.DeleteFunc(annotations, func(key string, _ any) bool {
			return strings.HasPrefix(key, marks.PinPrefix) || strings.HasPrefix(key, policy.MemoryPrefix)
		})
	})
}

// standingIn judges a pin by what its object remembers.
func standingIn(content map[string]any, mark marks.Pin) Standing {
	switch memory, found, err := policy.Read(content, mark.Memory); {
	case err != nil:
		return Standing{State: Drifted, Detail: err.Error()}
	case memory.Lapsed != "":
		return Standing{State: Lapsed, Detail: memory.Lapsed}
	case !found || memory.Started || !memory.InPlace(content):
		return Standing{State: Drifted, Detail: "the policy has not acted on the object's last write; apply the patch again"}
	case len(memory.Outdated) > 0:
		var overrides []string
		for _, o := range memory.Outdated {
			overrides = append(overrides, fmt.Sprintf("the owner now wants %s to be %s, and the pin keeps it %s", o.Field, o.Owner, o.Pinned))
		}
		return Standing{State: Outdated, Detail: strings.Join(overrides, "; ") + "; if the patch is still right, apply it again"}
	}
	return Standing{State: Holds}
}
