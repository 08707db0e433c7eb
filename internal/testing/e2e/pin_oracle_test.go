package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/render"
)

var (
	oraclePatches   = flag.Int("pin-patches", 4, "how many patches TestPinOracle compiles")
	oracleManifests = flag.Int("pin-manifests", 6, "how many manifests TestPinOracle tries with each patch")
	oracleSeed      = flag.Uint64("pin-seed", 0, "the seed of TestPinOracle's first patch")
)

// oracleBatch is how many policies are loaded side by side.
const oracleBatch = 20

// policyLoadTime is generous, since a busy server compiles the policies of all tests one after another.
const policyLoadTime = 3 * time.Minute

// TestPinOracle compares what the server makes of a compiled patch with what render does.
func TestPinOracle(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	// Where the API is missing, this skips the whole test and not only its parts.
	policyVersion(t)
	outcomes := map[string]int{}
	for first := 0; first < *oraclePatches; first += oracleBatch {
		t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
			var pins []*compiledPin
			for i := first; i < min(first+oracleBatch, *oraclePatches); i++ {
				seed := *oracleSeed + uint64(i)
				dice, kind := oracleDice{rand.New(rand.NewPCG(seed, 0)), seed%3 > 0}, oracleKinds()[seed%uint64(len(oracleKinds()))]
				pin, err := loadPin(t, s, kind, fmt.Sprint("seed-", seed), fields.JSON(kind.patch(dice)))
				if err != nil && strings.Contains(err.Error(), "is not stable on its own result") {
					outcomes["patches were refused for a $regex that is not stable"]++
					continue
				}
				check(t, err)
				pin.dice, pin.replaces, pins = dice, !dice.applies, append(pins, pin)
			}
			for _, pin := range pins {
				t.Run(pin.name, func(t *testing.T) {
					pin.t = t
					pin.awaitActing()
					for range *oracleManifests {
						outcomes[pin.tryPair(pin.object(pin.kind.manifest(pin.dice)))]++
					}
					pin.tryControllersObject()
				})
			}
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%6d %s", outcomes[outcome], outcome)
	}
	if outcomes[pinHeld] == 0 {
		t.Error("no pin held")
	}
	met := strings.Join(slices.Collect(maps.Keys(outcomes)), "\n")
	for _, reason := range oracleLapses {
		if *oraclePatches >= oracleMeetsAll && !regexp.MustCompile(reason).MatchString(met) {
			t.Errorf("no pair has lapsed for the reason %q", reason)
		}
	}
}

// oracleMeetsAll is the number of patches from which a run must meet all of oracleLapses.
const oracleMeetsAll = 200

// oracleLapses lacks a mount path twice. That is the key of its list, so a pin changes the owner's mount and adds no second one.
var oracleLapses = []string{
	`containers\[name=app\] is gone`, `(env|volumes|volumeMounts)\[.*\] is gone`, `lines? of .* gone`, "would not fit", "a mount with no volume", "a limit below its request",
	"a port twice", "a probe on an unknown port", "two actions", "two sources", "both the strategy", "labels outside the selector",
}

const (
	pinHeld = "held"
	// neverCreated ends the name of a second object under each policy, on which dry runs try creation.
	neverCreated = "-new"
)

// A compiledPin is a policy straight from the compiler, for the object of its name in one namespace.
type compiledPin struct {
	t       *testing.T
	kind    oracleKind
	name    string
	text    string
	patch   *manifest.Patch
	program *policy.Program
	objects dynamic.ResourceInterface
	dice    oracleDice
	// replaces is set for an owner that sends its manifest as a replacement, and not by server-side apply.
	replaces bool
}

func policyVersion(t *testing.T) string {
	t.Helper()
	if !shared.Version.AtLeast(version.MajorMinor(1, 34)) {
		t.Skip("this release has no MutatingAdmissionPolicy")
	}
	if shared.Version.AtLeast(version.MajorMinor(1, 36)) {
		return "v1"
	}
	return "v1beta1"
}

// loadPin compiles a patch beside the kind's usual manifest, and creates its policy. The error is the compiler's.
func loadPin(t *testing.T, s *sandbox, kind oracleKind, name, text string) (*compiledPin, error) {
	t.Helper()
	policyVersion(t)
	resource := schema.FromAPIVersionAndKind(kind.apiVersion, kind.kind).GroupVersion().WithResource(kind.resource)
	p := &compiledPin{t: t, kind: kind, name: name, text: text, objects: s.dynamic.Resource(resource).Namespace(s.namespace)}
	patches, err := manifest.Read(manifest.Input{Inline: []string{text}, Fragments: true})
	check(t, err)
	p.patch = patches[0]
	sample := p.unpinned(p.object(kind.manifest(oracleDice{})))
	kindSchema := fields.Schema{ParseableType: typed.DeducedParseableType, KeysOf: func(fields.Path) []string { return nil }}
	if value, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(p.object(nil)); err == nil {
		kindSchema.ParseableType = typed.ParseableType{Schema: value.Schema(), TypeRef: value.TypeRef()}
	}
	p.program, err = policy.Compile(policy.Input{ID: name, Input: expand.Input{
		Patch: p.patch, Object: p.object(nil), Base: sample, Live: sample, Schema: kindSchema,
	}})
	if err != nil {
		return nil, err
	}
	var variables, mutations oracleList
	for _, v := range p.program.Variables {
		variables = append(variables, oracleMap{"name": v.Name, "expression": v.Expression})
	}
	for _, expression := range p.program.Mutations {
		mutations = append(mutations, oracleMap{"patchType": "JSONPatch", "jsonPatch": oracleMap{"expression": expression}})
	}
	// With Fail, an expression that breaks shows, where a real pin would lapse.
	createAdmissionObject(t, s, policyVersion(t), "MutatingAdmissionPolicy", name, oracleMap{
		"failurePolicy": "Fail", "reinvocationPolicy": "Never", "variables": variables, "mutations": mutations, "matchConstraints": p.constraints(s),
		// A real pin has a condition too, and on Kubernetes 1.37 that changes how the mutations see the object.
		"matchConditions": oracleList{oracleMap{"name": "always", "expression": "has(object.metadata)"}},
	})
	createAdmissionObject(t, s, policyVersion(t), "MutatingAdmissionPolicyBinding", name, oracleMap{"policyName": s.namespace + "-" + name})
	return p, nil
}

func (p *compiledPin) constraints(s *sandbox) oracleMap {
	return oracleMap{
		"namespaceSelector": oracleMap{"matchLabels": oracleMap{"kubernetes.io/metadata.name": s.namespace}},
		"resourceRules": oracleList{oracleMap{
			"apiGroups": oracleList{"*"}, "apiVersions": oracleList{"*"}, "resources": oracleList{p.kind.resource},
			"operations": oracleList{"CREATE", "UPDATE"}, "resourceNames": oracleList{p.name, p.name + neverCreated},
		}},
	}
}

func createAdmissionObject(t *testing.T, s *sandbox, version, kind, name string, spec oracleMap) {
	t.Helper()
	api := schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: version}
	client := s.dynamic.Resource(api.WithResource(strings.Replace(strings.ToLower(kind)+"s", "policys", "policies", 1)))
	obj := &unstructured.Unstructured{Object: oracleMap{"apiVersion": api.String(), "kind": kind, "spec": spec}}
	obj.SetName(s.namespace + "-" + name)
	_, err := client.Create(t.Context(), obj, metav1.CreateOptions{})
	check(t, err)
	t.Cleanup(func() { check(t, client.Delete(context.Background(), obj.GetName(), metav1.DeleteOptions{})) })
}

func (p *compiledPin) object(content oracleMap) *unstructured.Unstructured {
	whole := oracleMap{"apiVersion": p.kind.apiVersion, "kind": p.kind.kind}
	maps.Copy(whole, content)
	obj := &unstructured.Unstructured{}
	check(p.t, obj.UnmarshalJSON([]byte(fields.JSON(compact(whole)))))
	obj.SetName(p.name)
	return obj
}

func (p *compiledPin) dryCreate(obj *unstructured.Unstructured, name string) (*unstructured.Unstructured, error) {
	obj = obj.DeepCopy()
	obj.SetName(name)
	return p.objects.Create(p.t.Context(), obj, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "owner"})
}

// unpinned returns the content that the server stores for a manifest where no policy acts.
func (p *compiledPin) unpinned(obj *unstructured.Unstructured) oracleMap {
	p.t.Helper()
	stored, err := p.dryCreate(obj, "unpinned")
	if err != nil {
		p.t.Fatalf("%v\npatch: %s\nmanifest: %s", err, p.text, fields.JSON(obj.Object))
	}
	return oracleContent(stored.Object)
}

func (p *compiledPin) awaitActing() {
	p.t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(p.t.Context(), 200*time.Millisecond, policyLoadTime, true, func(context.Context) (bool, error) {
		var stored *unstructured.Unstructured
		stored, last = p.dryCreate(p.object(p.kind.manifest(oracleDice{})), p.name)
		// The server answers 503 until it has the schema of the kind.
		if last != nil && strings.Contains(last.Error(), "denied request") {
			return false, last
		}
		return last == nil && len(policy.IDs(stored.Object)) > 0, nil
	})
	if err != nil {
		p.t.Fatalf("the policy does not act: %v, %v\npatch: %s", err, last, p.text)
	}
}

// oracleContent leaves out what the server and the controllers keep for themselves, and the memory.
func oracleContent(obj oracleMap) oracleMap {
	content := runtime.DeepCopyJSON(obj)
	metadata := content["metadata"].(oracleMap)
	annotations, _ := metadata["annotations"].(oracleMap)
	for _, id := range policy.IDs(obj) {
		if !strings.Contains(id, ".") {
			delete(annotations, policy.Key(id))
		}
	}
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return object.IsControllerAnnotation(key) })
	content["metadata"] = compact(oracleMap{"labels": metadata["labels"], "annotations": annotations})
	maps.DeleteFunc(content, func(key string, v any) bool {
		return v == nil || key == "status" || key == "apiVersion" || key == "kind"
	})
	return content
}

// rendered returns what the server stores of render's result, or nil if render or the server refuses.
func (p *compiledPin) rendered(obj *unstructured.Unstructured) oracleMap {
	stream, err := render.Read(strings.NewReader(fields.JSON(obj.Object)))
	check(p.t, err)
	step := &render.Step{Patch: p.patch, Object: stream.Objects()[0]}
	text := stream.Render([]*render.Step{step}, &object.Redactor{})
	if step.Err != nil {
		return nil
	}
	result := &unstructured.Unstructured{}
	check(p.t, yaml.Unmarshal([]byte(text), result))
	stored, err := p.dryCreate(result, "unpinned")
	if err != nil {
		return nil
	}
	return oracleContent(stored.Object)
}

// write sends a manifest as its owner.
func (p *compiledPin) write(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !p.replaces {
		return p.objects.Apply(p.t.Context(), p.name, obj, metav1.ApplyOptions{FieldManager: "owner"})
	}
	if _, err := p.objects.Get(p.t.Context(), p.name, metav1.GetOptions{}); err != nil {
		return p.objects.Create(p.t.Context(), obj, metav1.CreateOptions{FieldManager: "owner"})
	}
	return p.objects.Update(p.t.Context(), obj, metav1.UpdateOptions{FieldManager: "owner"})
}

func (p *compiledPin) memoryOf(obj *unstructured.Unstructured) policy.Memory {
	p.t.Helper()
	memory, found, err := policy.Read(obj.Object, p.name)
	if check(p.t, err); !found {
		p.t.Fatal("the object has no memory")
	}
	return memory
}

// tryPair writes a manifest as a new object and as an update of the pinned one, and returns what became of the pin.
func (p *compiledPin) tryPair(obj *unstructured.Unstructured) string {
	owners, rendered := p.unpinned(obj), p.rendered(obj)
	judge := func(write string, stored *unstructured.Unstructured, err error, normal func(oracleMap) oracleMap) string {
		fail := func(format string, args ...any) {
			p.t.Fatalf("%s (replaces: %t): %s\npatch: %s\nmanifest: %s", write, p.replaces, fmt.Sprintf(format, args...), p.text, fields.JSON(obj.Object))
		}
		if err != nil {
			fail("the server refused: %v", err)
		}
		memory, wanted := p.memoryOf(stored), rendered
		if memory.Lapsed != "" {
			wanted = owners
		}
		noted := stored.GetAnnotations()[policy.Key(p.name)]
		if diff := yamlDiff(normal(wanted), normal(oracleContent(stored.Object))); diff != "" {
			fail("the server has stored something else:\n%s\nmemory: %s", diff, noted)
		}
		if diff := yamlDiff(normal(owners), normal(oracleContent(memory.Restore(stored.Object)))); diff != "" || !memory.InPlace(stored.Object) {
			fail("the memory does not give the manifest back:\n%s\nmemory: %s", diff, noted)
		}
		// Where render and the server take the patch, only these are reasons to lapse.
		if memory.Lapsed != "" && rendered != nil && !slices.ContainsFunc([]string{" gone", "more than once", "unknown port", "would not fit"}, func(reason string) bool {
			return strings.Contains(memory.Lapsed, reason)
		}) {
			fail("the pin has lapsed needlessly: %s", memory.Lapsed)
		}
		return memory.Lapsed
	}
	exact := func(content oracleMap) oracleMap { return content }
	afterUpdate := withSortedEntries
	if p.replaces {
		afterUpdate = exact
	}
	updated, err := p.write(obj)
	lapse := judge("update", updated, err, afterUpdate)

	again, err := p.write(obj)
	p.expectNoChange("the same write again", updated, again, err)
	again, err = p.objects.Patch(p.t.Context(), p.name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{FieldManager: "bystander"})
	p.expectNoChange("an empty write", updated, again, err)

	created, err := p.dryCreate(obj, p.name+neverCreated)
	judge("create", created, err, exact)
	if lapse == "" {
		return pinHeld
	}
	return "lapsed: " + lapse
}

// tryControllersObject creates an object as an operator does, which must start unpatched.
func (p *compiledPin) tryControllersObject() {
	obj := p.object(p.kind.manifest(oracleDice{}))
	obj.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "unknown.example/v1", Kind: "Operator", Name: "o", UID: "1", Controller: new(true)}})
	created, err := p.dryCreate(obj, p.name+neverCreated)
	check(p.t, err)
	p.expect(created, "a controller created", p.unpinned(obj), p.unpinned(obj))
}

func (p *compiledPin) expectNoChange(write string, before, after *unstructured.Unstructured, err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%s: %v\npatch: %s", write, err, p.text)
	}
	state := func(obj *unstructured.Unstructured) []any {
		return []any{oracleContent(obj.Object), obj.GetAnnotations()[policy.Key(p.name)]}
	}
	if diff := yamlDiff(state(before), state(after)); diff != "" {
		p.t.Fatalf("%s (replaces: %t) has changed the object:\n%s\npatch: %s", write, p.replaces, diff, p.text)
	}
}

func yamlDiff(want, got any) string {
	spell := func(v any) string {
		text, _ := yaml.Marshal(v)
		return string(text)
	}
	return udiff.Unified("want", "got", spell(want), spell(got))
}

// withSortedEntries sorts the lists that server-side apply merges, where it keeps the order of the live object.
func withSortedEntries(content oracleMap) oracleMap {
	var sort func(key string, v any)
	sort = func(key string, v any) {
		switch v := v.(type) {
		case oracleMap:
			for key, part := range v {
				sort(key, part)
			}
		case oracleList:
			for _, entry := range v {
				sort("", entry)
			}
			if slices.Contains([]string{"containers", "env", "ports", "volumes", "volumeMounts"}, key) {
				slices.SortFunc(v, func(a, b any) int { return strings.Compare(fields.JSON(a), fields.JSON(b)) })
			}
		}
	}
	content = runtime.DeepCopyJSON(content)
	sort("", content)
	return content
}
