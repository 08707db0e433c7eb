package apply

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/predict"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// needsStandIn reports whether a plan has suffered from a dry run that the user may not make. One has not
// if it has found another way, as for a user who may patch only the scale subresource.
func (d *dryRunner) needsStandIn(plan planner.Plan) bool {
	return d.wasDenied && (plan.Blocked() || !d.hasAnswered)
}

// standIn is the planner's Server for a user who may not write. It predicts the answer to each dry run that they may not make.
// Any other refusal, such as a webhook's or a quota's, stands.
type standIn struct {
	planner.Server
	// live is the object, or the subresource, that the dry runs are about.
	live *unstructured.Unstructured
	// isDenied spares the server from being asked again.
	isDenied bool
}

func (s *standIn) DryRunApply(config *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	return s.askOrPredict(
		func() (*unstructured.Unstructured, error) { return s.Server.DryRunApply(config, manager) },
		func(o predict.Object) (*unstructured.Unstructured, error) { return o.Apply(config, manager) })
}

func (s *standIn) DryRunContent(content map[string]any) (*unstructured.Unstructured, error) {
	return s.askOrPredict(
		func() (*unstructured.Unstructured, error) { return s.Server.DryRunContent(content) },
		func(o predict.Object) (*unstructured.Unstructured, error) { return o.Update(content) })
}

func (s *standIn) askOrPredict(ask func() (*unstructured.Unstructured, error), write func(predict.Object) (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	if !s.isDenied {
		answer, err := ask()
		if s.isDenied = cluster.IsWriteDenied(err); !s.isDenied {
			return answer, err
		}
	}
	schema, err := s.Schema()
	if err != nil {
		return nil, err
	}
	answer, err := write(predict.Object{Live: s.live, Schema: schema})
	if err != nil {
		return nil, planner.Refused(apierrors.NewBadRequest(err.Error()).Status())
	}
	return answer, nil
}

func (s *standIn) DryRunCreate(replacement *unstructured.Unstructured) error {
	return unlessDenied(s.Server.DryRunCreate(replacement))
}

func (s *standIn) DryRunDelete() error { return unlessDenied(s.Server.DryRunDelete()) }

func unlessDenied(err error) error {
	if cluster.IsWriteDenied(err) {
		return nil
	}
	return err
}

func (s *standIn) Subresource(name manifest.Subresource) (*unstructured.Unstructured, planner.Server, error) {
	shown, server, err := s.Server.Subresource(name)
	return shown, &standIn{Server: server, live: shown}, err
}
