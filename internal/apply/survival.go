package apply

import (
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// The server answers 200 to a write whose record or owners it has thrown away. This file finds that out in the dry run.

// errReplan ends a plan that rests on a wrong view of the object. The dryRunner has the right one.
var errReplan = errors.New("the plan has to be made again")

// checkKept looks in the answer to a dry run for the note that it was sent with.
func (d *dryRunner) checkKept(answer *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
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

// checkConversions makes sure, once, that the server can convert the object to each API version that its owners and records name.
// It can always do so for a built-in kind.
func (d *dryRunner) checkConversions() error {
	if d.conversions == nil {
		d.conversions = new(error)
		if !kinds.IsBuiltin(d.snapshot.Ref.GroupKind()) {
			*d.conversions = d.tryVersions(d.snapshot.Before.OtherVersions())
		}
	}
	return *d.conversions
}

func (d *dryRunner) tryVersions(versions []string) error {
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
