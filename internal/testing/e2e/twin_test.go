package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/twins"
)

var (
	twinCount   = flag.Int("twins", 48, "how many twin histories to run, from -first-seed on")
	twinSubject = flag.String("twin-subject", "", "run only the twin histories of these subjects, separated by commas")
)

// twinsInNamespace keeps a long run linear, since some reverts list their namespace.
const twinsInNamespace = 250

// rareTwins each reach a case that few seeds do.
var rareTwins = []twins.Case{
	{Subject: "beside", Seed: 2544, Mix: twins.Mix{HandEdits: true, Copies: true}},
	{Subject: "configmap", Seed: 97},
	{Subject: "containers", Seed: 2522},
	{Subject: "containers", Seed: 8930},
	{Subject: "custom", Seed: 4647},
	{Subject: "pod-lists", Seed: 5418},
	{Subject: "containers", Seed: 6643, Mix: twins.Mix{HandEdits: true}},
	{Subject: "deployment", Seed: 6453, Mix: twins.Mix{Owner: twins.Replaces}},
	{Subject: "containers", Seed: 6899, Mix: twins.Mix{HandEdits: true, Copies: true}},
	{Subject: "binding", Seed: 5169},
	{Subject: "binding", Seed: 7457, Mix: twins.Mix{Owner: twins.Replaces}},
	{Subject: "kubectl", Seed: 5929, Mix: twins.Mix{HandEdits: true}},
	{Subject: "deployment", Seed: 3208},
	{Subject: "deployment", Seed: 4181, Mix: twins.Mix{HandEdits: true}},
	{Subject: "ignored", Seed: 2247, Mix: twins.Mix{Owner: twins.Flux, HandEdits: true}},
}

// defineTwinKinds makes the custom resources that the subjects need.
func (s *sandbox) defineTwinKinds() {
	s.t.Helper()
	s.create("test", gadgetDefinition)
	s.eventually(`"Gadget"`, "get", "--raw", "/openapi/v3/apis/history.test/v1")
	s.create("test", strings.NewReplacer("history.test", "external-secrets.io", "Gadget", "PushSecret", "gadgets", "pushsecrets").Replace(gadgetDefinition))
	s.eventually(`"PushSecret"`, "get", "--raw", "/openapi/v3/apis/external-secrets.io/v1")
}

func TestHistoriesEndLikeTheirTwins(t *testing.T) {
	t.Parallel()
	newSandbox(t).defineTwinKinds()
	client, err := cluster.New(shared.Config)
	check(t, err)
	client.Concurrency = 4
	subjects := twinSubjects()
	names := slices.Sorted(maps.Keys(subjects))
	if *twinSubject != "" {
		names = strings.Split(*twinSubject, ",")
	}
	var total twins.Tally
	var counting sync.Mutex
	play := func(s, elsewhere *sandbox, h twins.Case) {
		subject, name := subjects[h.Subject], fmt.Sprint("twin-", h.Seed)
		kpatchOn := func(name string) inProcess {
			return inProcess{t.Context(), fleet.Connection{Client: client, Namespace: s.namespace}, []string{subject.resource.GroupResource().String(), name}}
		}
		tally, err := twins.Play(&subject.Subject, twins.World{
			Object: subject.in(s, name), Twin: subject.in(elsewhere, name), Mix: h.Mix,
			Parent: subject.in(s, "parent-"+name), ParentPatcher: kpatchOn("parent-" + name),
			Patcher: kpatchOn(name),
		}, h.Seed)
		if err != nil {
			t.Errorf("%s, seed %d: %v", h.Subject, h.Seed, err)
		}
		counting.Lock()
		defer counting.Unlock()
		total.Add(tally)
	}
	for done := 0; done < *twinCount; done += twinsInNamespace {
		s, elsewhere := newSandbox(t), newSandbox(t)
		client.Each(min(twinsInNamespace, *twinCount-done), func(i int) {
			seed := *firstSeed + done + i
			play(s, elsewhere, twins.CaseOf(seed, names))
		})
		s.expectNoCompanions()
	}
	t.Logf("%d histories: %+v", *twinCount, total)
	s, elsewhere := newSandbox(t), newSandbox(t)
	for _, h := range rareTwins {
		play(s, elsewhere, h)
	}
	if total.Patched < 2*total.Refused || total.Applied < 2*total.Blocked {
		t.Error("so many writes were refused that the histories prove little")
	}
}

// inProcess is kpatch on one object. It calls package run directly, since thousands of processes would take too long.
type inProcess struct {
	ctx        context.Context
	connection fleet.Connection
	target     []string
}

func (k inProcess) Apply(name string, patch twins.Patch, force bool) error {
	return k.apply(k.applyOptions(name, patch, force), !force)
}

func (k inProcess) applyOptions(name string, patch twins.Patch, force bool) command.ApplyOptions {
	options := command.ApplyOptions{Input: k.input(name), TakeOver: force}
	options.Patches, options.Flags.Force = manifest.Input{Inline: []string{patch.Text}, Type: manifest.Type(patch.Type)}, &force
	return options
}

func (k inProcess) apply(options command.ApplyOptions, mayConflict bool) error {
	_, err := k.resultOf(command.Apply(k.ctx, k.env(), options))
	if class := problem.ClassOf(err); class == problem.Invalid || class == problem.NotFound || class == problem.Conflict && mayConflict {
		return fmt.Errorf("%w: %w", twins.ErrRefused, err)
	}
	if err != nil {
		return err
	}
	again, err := k.resultOf(command.Apply(k.ctx, k.env(), options))
	if err == nil && again.Action != fleet.Unchanged {
		return fmt.Errorf("a rerun gave %s %v", again.Action, again.Changes)
	}
	return err
}

func (k inProcess) Revert(name string) error {
	options := command.RevertOptions{Input: k.input(name)}
	_, err := k.resultOf(command.Revert(k.ctx, k.env(), options))
	if problem.ClassOf(err) != problem.Failed || !strings.Contains(err.Error(), "was lost") {
		return err
	}
	options.KeepValues = true
	if _, err := k.resultOf(command.Revert(k.ctx, k.env(), options)); err != nil {
		return err
	}
	return fmt.Errorf("%w: %w", twins.ErrLost, err)
}

func (k inProcess) input(name string) command.Input {
	in := command.Input{Flags: manifest.Settings{Name: name, Wait: new(false)}}
	in.Targets = k.target
	return in
}

func (k inProcess) env() fleet.Env {
	return fleet.Env{Connect: func(string) (fleet.Connection, error) { return k.connection, nil }, Observer: unobserved{}, Began: time.Now()}
}

func (inProcess) resultOf(outcome fleet.Outcome) (*fleet.Result, error) {
	if outcome.Err != nil || len(outcome.Results) == 0 {
		// This is no refusal of the patch, so it must not pass for one.
		return nil, fmt.Errorf("the run gave %+v", outcome)
	}
	// Further results are workloads of other histories, whose unfinished writes a revert of a ConfigMap or Secret has finished.
	return outcome.Results[0], outcome.Results[0].Err
}

// A twinKind is a subject on the real server.
type twinKind struct {
	twins.Subject
	resource schema.GroupVersionResource
	kind     string
	// goType tells client-side apply how to merge. It is nil for a custom resource.
	goType any
}

func (k *twinKind) in(s *sandbox, name string) served {
	return served{k, s.t.Context(), s.dynamic.Resource(k.resource).Namespace(s.namespace), s.namespace, name}
}

// served is one object on the real server.
type served struct {
	*twinKind
	ctx             context.Context
	objects         dynamic.ResourceInterface
	namespace, name string
}

func (o served) Get() (*unstructured.Unstructured, error) {
	return o.objects.Get(o.ctx, o.name, metav1.GetOptions{})
}

func (o served) Apply(manager string, config map[string]any, force bool) (*unstructured.Unstructured, error) {
	if manager == twins.FluxManager {
		source := o.named(config)
		source.SetNamespace(o.namespace)
		if err := fluxReconciles(o.ctx, source, o.Ignored); err != nil {
			return refusable(nil, err)
		}
		return o.Get()
	}
	return refusable(o.objects.Apply(o.ctx, o.name, o.named(config), metav1.ApplyOptions{FieldManager: manager, Force: force}))
}

func (o served) ClientApply(manager string, live *unstructured.Unstructured, config map[string]any) (*unstructured.Unstructured, error) {
	if live == nil {
		annotated, err := simulate.WithLastApplied(o.named(config))
		if err != nil {
			return nil, err
		}
		return o.objects.Create(o.ctx, annotated, metav1.CreateOptions{FieldManager: manager})
	}
	patch, err := simulate.ClientApplyPatch(live, o.named(config), o.goType)
	if err != nil {
		return nil, err
	}
	patchType := types.StrategicMergePatchType
	if o.goType == nil {
		patchType = types.MergePatchType
	}
	return refusable(o.objects.Patch(o.ctx, o.name, patchType, patch, metav1.PatchOptions{FieldManager: manager}))
}

func (o served) Replace(manager string, live *unstructured.Unstructured, config map[string]any) (*unstructured.Unstructured, error) {
	whole := o.named(config)
	if live == nil {
		return o.objects.Create(o.ctx, whole, metav1.CreateOptions{FieldManager: manager})
	}
	// Only a custom resource needs the version, and no controller writes to those here.
	if o.goType == nil {
		whole.SetResourceVersion(live.GetResourceVersion())
	}
	return refusable(o.objects.Update(o.ctx, whole, metav1.UpdateOptions{FieldManager: manager}))
}

func (o served) Edit(manager string, live, edited *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	patch, err := jsonpatch.CreateMergePatch([]byte(fields.JSON(live)), []byte(fields.JSON(edited)))
	if err != nil {
		return nil, err
	}
	return refusable(o.objects.Patch(o.ctx, o.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager}))
}

func (o served) named(config map[string]any) *unstructured.Unstructured {
	obj := (&unstructured.Unstructured{Object: config}).DeepCopy()
	obj.SetGroupVersionKind(o.resource.GroupVersion().WithKind(o.kind))
	obj.SetName(o.name)
	return obj
}

func refusable(obj *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		return nil, fmt.Errorf("%w: %w", twins.ErrRefused, err)
	}
	return obj, err
}
