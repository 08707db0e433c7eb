package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// dryRunner is the planner's Server while one plan is made.
type dryRunner struct {
	ctx      context.Context
	engine   Engine
	resource cluster.Resource
	snapshot planner.Snapshot
	// sawOtherVersion is set when an answer may be about another version of the object than the snapshot.
	sawOtherVersion bool
	// wasDenied is set when the user has lacked the permission for a dry run, and hasAnswered when the server has judged one.
	wasDenied, hasAnswered bool
	// corrected is set when the server has shown that the plan has to be made anew, on this view of the object.
	corrected *undo.State
	// checkConversions runs tryConversions at most once.
	checkConversions func() error
}

func (d *dryRunner) Schema() (typed.ParseableType, error) {
	return d.engine.Client.Discovery.Schema(d.ctx, d.resource)
}

func (d *dryRunner) DryRunApply(config *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	if err := d.checkConversions(); err != nil {
		return nil, err
	}
	return d.checkNoteKept(d.observe(d.engine.Client.Apply(d.ctx, d.resource, config, cluster.WriteOptions{Manager: manager, DryRun: true})))
}

func (d *dryRunner) DryRunContent(content map[string]any) (*unstructured.Unstructured, error) {
	if resize, resizes := resizeOf(d.snapshot, content); resizes {
		return d.dryRunResize(resize, content)
	}
	return d.dryRunFirstWrite(content)
}

func (d *dryRunner) dryRunFirstWrite(content map[string]any) (*unstructured.Unstructured, error) {
	d.engine.Secrets.LearnFrom(d.snapshot.Ref, content)
	if err := d.checkConversions(); err != nil {
		return nil, err
	}
	changed := d.snapshot.Before
	changed.Content = content
	rendered, _ := changed.Render(d.snapshot.Before)
	managedFields, err := changed.Home.Note(d.snapshot.Live, rendered, undo.EmptyNote)
	if err != nil {
		return nil, err
	}
	return d.checkNoteKept(d.patch(firstOperations(d.snapshot.Live, rendered, managedFields)))
}

func (d *dryRunner) patch(operations []cluster.Operation) (*unstructured.Unstructured, error) {
	options := cluster.WriteOptions{Manager: undo.PendingManager, DryRun: true}
	return d.observe(d.engine.Client.Patch(d.ctx, d.resource, d.snapshot.Ref.Namespace, d.snapshot.Ref.Name, operations, options))
}

func (d *dryRunner) DryRunCreate(replacement *unstructured.Unstructured) error {
	_, err := d.engine.Client.Create(d.ctx, d.resource, replacement, cluster.WriteOptions{Manager: undo.PendingManager, DryRun: true})
	// The name is taken, and the server says so only of an object that is valid otherwise.
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	d.notePermission(err)
	return classify(err)
}

func (d *dryRunner) DryRunDelete() error {
	return d.observeError(d.engine.Client.Delete(d.ctx, d.resource, d.snapshot.Ref.Namespace, d.snapshot.Ref.Name, nil, true))
}

// observe takes note of a dry run's answer.
func (d *dryRunner) observe(answer *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, d.observeError(err)
	}
	d.notePermission(nil)
	d.sawOtherVersion = d.sawOtherVersion || answer.GetResourceVersion() != d.snapshot.Live.GetResourceVersion()
	d.engine.Secrets.LearnFrom(d.snapshot.Ref, answer.Object)
	return answer, nil
}

// observeError calls for another read after a refusal, which does not say which version it is about.
func (d *dryRunner) observeError(err error) error {
	d.sawOtherVersion = d.sawOtherVersion || apierrors.IsConflict(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err)
	d.notePermission(err)
	return classify(err)
}

func (d *dryRunner) notePermission(err error) {
	isDenied := cluster.IsWriteDenied(err)
	d.wasDenied, d.hasAnswered = d.wasDenied || isDenied, d.hasAnswered || !isDenied
}

// classify tells a refusal of the content from trouble with the cluster.
func classify(err error) error {
	if status, answered := cluster.Status(err); answered && cluster.IsRejection(err) {
		return planner.Refused(status)
	}
	return err
}

// The server answers 200 to a write whose record or owners it has thrown away. What follows finds that out in the dry run.

// errReplan ends a plan that rests on a wrong view of the object. The dryRunner has the right one.
var errReplan = errors.New("the plan has to be made again")

// checkNoteKept looks in the answer to a dry run for the note that it was sent with.
func (d *dryRunner) checkNoteKept(answer *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	switch text, owner := d.snapshot.Before.Home.Keeps(answer); {
	case !owner:
		return nil, problem.New(problem.Cluster, "the server would not keep who owns the object's fields, so every manager would lose them and no patch could be undone; "+
			"check the kind's conversion webhook, and whether an admission webhook rewrites managedFields")
	case !text:
		d.corrected = new(d.snapshot.Before)
		d.corrected.Home.Beside = true
		return nil, errReplan
	}
	return answer, nil
}

// tryConversions makes sure that the server can convert the object to each API version that its owners and records name.
// It can always do so for a built-in kind.
func (d *dryRunner) tryConversions() error {
	if kinds.IsBuiltin(d.snapshot.Ref.GroupKind()) {
		return nil
	}
	versions := d.snapshot.Before.OtherVersions()
	if len(versions) == 0 {
		return nil
	}
	var gone []string
	var writers fields.Group
	for _, version := range versions {
		switch _, err := d.engine.Client.Discovery.Resolve(d.ctx, schema.FromAPIVersionAndKind(version, d.resource.Kind)); {
		case errors.Is(err, cluster.ErrNotServed):
			gone = append(gone, version)
		case err != nil:
			return err
		}
		writers = append(writers, fields.Owner{Manager: undo.PendingManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: version})
	}
	if len(gone) > 0 {
		d.corrected = new(d.snapshot.Before.WithoutVersions(gone))
		return errReplan
	}
	// A server-side apply would only fail, and be retried. A JSON patch shows at once what a conversion that fails does.
	managedFields, err := fields.Owners{fields.At("spec"): writers}.Entries(nil, nil)
	if err != nil {
		return err
	}
	answer, err := d.patch([]cluster.Operation{{Op: "add", Path: "/metadata/managedFields", Value: managedFields}})
	if err == nil && !fields.TracksOwners(answer) {
		return problem.New(problem.Cluster, "the server cannot convert the object to %s, which its owners use, and a write would drop every field's owners; "+
			"bring the kind's conversion webhook back, and run the command again", strings.Join(slices.Sorted(slices.Values(versions)), " or "))
	}
	// Whatever else is wrong shows in the patch's own dry run.
	return nil
}
