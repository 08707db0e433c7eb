package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/policy"
)

// These tests have what the oracle's pairs lack: other writers than the owner, and the rarer reasons to lapse.

func actingPin(t *testing.T, kind oracleKind, name, text string) *compiledPin {
	t.Helper()
	p, err := loadPin(t, newSandbox(t), kind, name, text)
	check(t, err)
	p.awaitActing()
	return p
}

func (p *compiledPin) mustWrite(obj *unstructured.Unstructured) *unstructured.Unstructured {
	p.t.Helper()
	stored, err := p.objects.Apply(p.t.Context(), p.name, obj, metav1.ApplyOptions{FieldManager: "owner", Force: true})
	check(p.t, err)
	return stored
}

func (p *compiledPin) patchAs(manager string, kind types.PatchType, text string) *unstructured.Unstructured {
	p.t.Helper()
	stored, err := p.objects.Patch(p.t.Context(), p.name, kind, []byte(text), metav1.PatchOptions{FieldManager: manager})
	check(p.t, err)
	return stored
}

// expect checks what an object holds, what its memory restores, and the reason for a lapse.
func (p *compiledPin) expect(stored *unstructured.Unstructured, lapse string, pinned, restored oracleMap) policy.Memory {
	p.t.Helper()
	memory := p.memoryOf(stored)
	if (lapse == "") != (memory.Lapsed == "") || !strings.Contains(memory.Lapsed, lapse) {
		p.t.Fatalf("the reason to lapse is %q, want %q", memory.Lapsed, lapse)
	}
	if diff := yamlDiff([]any{pinned, restored}, []any{oracleContent(stored.Object), oracleContent(memory.Restore(stored.Object))}); diff != "" {
		p.t.Fatalf("stored and restored:\n%s", diff)
	}
	return memory
}

// edited returns a copy of an object with one piece of its JSON exchanged.
func edited(t *testing.T, obj *unstructured.Unstructured, old, replacement string) *unstructured.Unstructured {
	t.Helper()
	text := fields.JSON(obj.Object)
	if !strings.Contains(text, old) {
		t.Fatalf("%s is not in %s", old, text)
	}
	result := &unstructured.Unstructured{}
	check(t, result.UnmarshalJSON([]byte(strings.ReplaceAll(text, old, replacement))))
	return result
}

func TestPinMemoryKeepsItsFormat(t *testing.T) {
	t.Parallel()
	var golden struct {
		Patch, Owner oracleMap
		Memory       string
	}
	needCluster(t)
	text, err := os.ReadFile(filepath.Join(shared.root, "internal/patch/policy/testdata/memory.yaml"))
	check(t, err)
	check(t, yaml.Unmarshal(text, &golden))
	kind := oracleKinds()[0]
	kind.manifest = func(oracleDice) oracleMap { return golden.Owner }
	p := actingPin(t, kind, "golden", fields.JSON(golden.Patch))
	if got := p.mustWrite(p.object(golden.Owner)).GetAnnotations()[policy.Key("golden")]; got != golden.Memory {
		t.Errorf("the memory is\n%q\nwant\n%q", got, golden.Memory)
	}
}

func TestPinMemoryTellsWritersApart(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[0], "web", `spec: {template: {spec: {containers: [{name: app, image: "pinned:9",
		args: [{$patch: merge}, --new], env: [{name: TRACE, value: pinned}], readinessProbe: null, volumeMounts: [{name: data, mountPath: /extra}]}]}}}`)
	inPod := func(text string) string { return `{"spec":{"template":{"spec":` + text + `}}}` }
	first := p.object(oracleDeployment(oracleDice{}))
	p.expect(p.mustWrite(first), "", p.rendered(first), p.unpinned(first))

	t.Log("a hand edit of a pinned value is overridden and forgotten, and one beside it is kept")
	stored := p.patchAs("kubectl-patch", types.StrategicMergePatchType, inPod(`{"containers":[{"name":"app","image":"hand:1","args":["--hand","--new"]}]}`))
	byHand := edited(t, first, `"--level=1","--old","serve"`, `"--hand"`)
	if memory := p.expect(stored, "", p.rendered(byHand), p.unpinned(byHand)); len(memory.Outdated) > 0 {
		t.Errorf("a hand edit has made the pin outdated: %v", memory.Outdated)
	}

	t.Log("the owner's upgrade is remembered, and shown until kpatch starts the memory again")
	upgrade := edited(t, first, "web:1", "web:2")
	want := `[{spec.template.spec.containers[name=app].image "docker.io/web:2" "pinned:9"}]`
	if memory := p.expect(p.mustWrite(upgrade), "", p.rendered(upgrade), p.unpinned(upgrade)); fmt.Sprint(memory.Outdated) != want {
		t.Errorf("outdated: %v, want %s", memory.Outdated, want)
	}
	stored = p.mustWrite(upgrade)
	restarted := &unstructured.Unstructured{Object: p.memoryOf(stored).Restore(stored.Object)}
	restarted.SetAnnotations(map[string]string{policy.Key(p.name): policy.Start})
	restarted.SetResourceVersion("")
	stored, err := p.objects.Update(t.Context(), restarted, metav1.UpdateOptions{FieldManager: "kpatch-pending"})
	check(t, err)
	if memory := p.expect(stored, "", p.rendered(upgrade), p.unpinned(upgrade)); len(memory.Outdated) > 0 {
		t.Errorf("still outdated: %v", memory.Outdated)
	}

	t.Log("a write that sends none of the owner's values gets them back from the memory when the pin lapses")
	stored = p.patchAs("kubectl-patch", types.StrategicMergePatchType,
		inPod(`{"volumes":[{"name":"data","$patch":"delete"},{"name":"store","emptyDir":{}}],"containers":[{"name":"app","volumeMounts":[{"mountPath":"/data","name":"store"}]}]}`))
	renamed := p.unpinned(edited(t, edited(t, upgrade, `"name":"data"`, `"name":"store"`), `"configMap":{"defaultMode":256,"name":"files","optional":true}`, `"emptyDir":{}`))
	p.expect(stored, "a mount with no volume", renamed, renamed)

	t.Log("an owner that comes to apply the pinned value keeps it")
	p.patchAs("kubectl-patch", types.JSONPatchType, `[{"op":"add","path":"/spec/template/spec/volumes/0/name","value":"data"},`+
		`{"op":"add","path":"/spec/template/spec/containers/0/volumeMounts/0/name","value":"data"},{"op":"remove","path":"/spec/template/spec/volumes/0/emptyDir"},`+
		`{"op":"add","path":"/spec/template/spec/volumes/0/configMap","value":{"name":"files"}}]`)
	agreed := edited(t, edited(t, first, "docker.io/web:1", "pinned:9"), `"serve"`, `"serve","--new"`)
	p.expect(p.mustWrite(agreed), "", p.rendered(agreed), p.unpinned(agreed))
}

func TestPinRepeatsAControllersEditOnTheOwnersList(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[0], "lists", `spec: {template: {spec: {containers: [{name: app, args: [{$patch: replace}, run, --level, debug, --old]}],
		tolerations: [{$patch: replace}, {key: pinned, operator: Exists}]}}}`)
	const pinned, owners, added = `{"key":"pinned","operator":"Exists"}`, `{"key":"owners","operator":"Exists"}`, `{"key":"added","operator":"Exists"}`
	owned := p.object(oracleDeployment(oracleDice{}))
	pod := owned.Object["spec"].(oracleMap)["template"].(oracleMap)["spec"].(oracleMap)
	pod["tolerations"] = oracleList{oracleMap{"key": "owners", "operator": "Exists"}}
	owned = edited(t, owned, `"--level=1","--old","serve"`, `"serve","--level","info","--old"`)

	for _, c := range []struct{ about, writer, args, tolerations, wantArgs, wantTolerations string }{
		{"adds", "controller", `"run","--level","debug","--old","--mode","info","--odd=a| s-b"`, added + "," + pinned, `"serve","--level","info","--old","--mode","info","--odd=a| s-b"`, owners + "," + added},
		{"wraps", "controller", `"env","run","--level","debug","--old","file"`, pinned, `"env","serve","--level","info","--old","file"`, owners},
		{"changes the first word", "controller", `"start","--level","debug","--old"`, pinned, `"start","--level","info","--old"`, owners},
		{"removes", "controller", `"run","--level","debug"`, pinned, `"serve","--level","info"`, owners},
		{"sends its own lists", "controller", `"--old","--other"`, added, `"--old","--other"`, added},
		{"sends a manifest", "helm", `"--level","debug","--other"`, pinned + "," + added, `"--level","debug","--other"`, pinned + "," + added},
	} {
		p.mustWrite(owned)
		// A controller never sees its edit arrive, and so makes it again.
		for range 2 {
			stored := p.patchAs(c.writer, types.StrategicMergePatchType,
				`{"spec":{"template":{"spec":{"containers":[{"name":"app","args":[`+c.args+`]}],"tolerations":[`+c.tolerations+`]}}}}`)
			want := edited(t, edited(t, owned, `"serve","--level","info","--old"`, c.wantArgs), owners, c.wantTolerations)
			t.Log("a writer that " + c.about)
			p.expect(stored, "", p.rendered(owned), p.unpinned(want))
		}
	}
}

func TestPinRemembersAControllersAdditionsBesideWhatItRemoves(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[0], "others", `spec: {template: {spec: {nodeSelector: {$patch: replace, zone: pinned},
		containers: [{name: app, env: [{$patch: replace}, {name: DEBUG, value: pinned}]}]}}}`)
	owned := p.object(oracleDeployment(oracleDice{}))
	p.mustWrite(owned)
	for _, value := range []string{"first", "second", "second"} {
		stored := p.patchAs("controller", types.JSONPatchType, `[{"op":"add","path":"/spec/template/spec/nodeSelector/rack","value":"`+value+`"},`+
			`{"op":"add","path":"/spec/template/spec/containers/0/env/-","value":{"name":"ADDED","value":"`+value+`"}}]`)
		want := edited(t, edited(t, owned, `"disk":"ssd"`, `"disk":"ssd","rack":"`+value+`"`), `"value":"plain"}`, `"value":"plain"},{"name":"ADDED","value":"`+value+`"}`)
		p.expect(stored, "", p.rendered(owned), p.unpinned(want))
	}
}

func TestPinGivesWayOnAConfigMap(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[1], "settings", `data: {plain: pinned, policy: {$lines: ["-----BEGIN-----\nours\n-----END-----\n"]}}`)
	with := func(key, value string) *unstructured.Unstructured {
		obj := p.object(oracleConfigMap(oracleDice{}))
		check(t, unstructured.SetNestedField(obj.Object, value, "data", key))
		return obj
	}

	t.Log("a bundle of 200 KB is within the server's limit on cost")
	bundle := with("policy", strings.Repeat("-----BEGIN-----\n"+strings.Repeat(strings.Repeat("x", 64)+"\n", 20)+"-----END-----\n", 150))
	p.expect(p.mustWrite(bundle), "", p.rendered(bundle), p.unpinned(bundle))

	t.Log("an overridden value that the annotations cannot hold")
	large := with("plain", strings.Repeat("x", 260<<10))
	p.expect(p.mustWrite(large), "would not fit", p.unpinned(large), p.unpinned(large))

	t.Log("an object that its controller creates stays unpatched until kpatch starts the memory")
	check(t, p.objects.Delete(t.Context(), p.name, metav1.DeleteOptions{}))
	owned := with("plain", "one")
	// The garbage collector leaves an object alone whose owner is of a kind that it does not know.
	owned.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "unknown.example/v1", Kind: "Operator", Name: "o", UID: "1", Controller: new(true)}})
	for range 2 {
		p.expect(p.mustWrite(owned), "a controller created", p.unpinned(owned), p.unpinned(owned))
	}
	stored := p.patchAs("kpatch-pending", types.MergePatchType, fields.JSON(oracleMap{"metadata": oracleMap{"annotations": oracleMap{policy.Key(p.name): policy.Start}}}))
	p.expect(stored, "", p.rendered(owned), p.unpinned(owned))
}

func TestPinGivesWayOnAService(t *testing.T) {
	t.Parallel()
	service := func(ports ...any) oracleMap {
		return oracleMap{"spec": oracleMap{"clusterIP": "None", "selector": oracleMap{"app": "web"}, "ports": ports}}
	}
	web := oracleMap{"name": "web", "port": 80}
	kind := oracleKind{apiVersion: "v1", kind: "Service", resource: "services", manifest: func(oracleDice) oracleMap { return service(web) }}
	p := actingPin(t, kind, "web", `spec: {ports: [{port: 80, $patch: delete}, {name: http, port: 8000, targetPort: 8080}]}`)
	for _, step := range []struct {
		other any
		want  string
	}{
		{nil, pinHeld},
		{oracleMap{"name": "http", "port": 81}, "lapsed: the result would have a port twice"},
		{oracleMap{"name": "metrics", "port": 81}, pinHeld},
	} {
		if got := p.tryPair(p.object(service(web, step.other))); got != step.want {
			t.Errorf("beside %v: %s, want %s", step.other, got, step.want)
		}
	}
}

func TestPinHoldsKubectlsTypes(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"json": `$jsonPatch: [{op: add, path: /spec/template/spec/containers/0/args/-, value: --new}, {op: remove, path: /spec/template/spec/nodeSelector/disk}]`,
		"strategic": `{metadata: {annotations: {kpatch.io/type: strategic}},
			spec: {template: {spec: {containers: [{name: app, image: "pinned:9", env: [{name: DEBUG, $patch: delete}]}]}}}}`,
	} {
		p := actingPin(t, oracleKinds()[0], name, text)
		first := p.object(oracleDeployment(oracleDice{}))
		for _, obj := range []*unstructured.Unstructured{first, edited(t, edited(t, first, "web:1", "web:2"), "--level=1", "--level=2")} {
			if got := p.tryPair(obj); got != pinHeld {
				t.Errorf("%s: %s", name, got)
			}
		}
	}
}

func TestPinGivesWayOnACustomResource(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	policyVersion(t)
	group := s.namespace + ".pins.example"
	definition := &unstructured.Unstructured{}
	check(t, yaml.Unmarshal([]byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: routes.`+group+`},
  spec: {group: `+group+`, scope: Namespaced, names: {kind: Route, plural: routes},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`), definition))
	definitions := s.dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	_, err := definitions.Create(t.Context(), definition, metav1.CreateOptions{})
	check(t, err)
	t.Cleanup(func() {
		check(t, definitions.Delete(context.Background(), definition.GetName(), metav1.DeleteOptions{}))
	})
	check(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, policyLoadTime, true, func(ctx context.Context) (bool, error) {
		_, err := s.dynamic.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "routes"}).List(ctx, metav1.ListOptions{})
		return err == nil, nil
	}))

	routes := func(name string, weight float64) oracleMap {
		retries := oracleMap{"on": oracleList{"5xx", int64(429)}, "backoff": oracleMap{"factor": weight, "a/b c": true}}
		return oracleMap{"spec": oracleMap{"http": oracleList{oracleMap{"name": name, "timeout": "1s"}, oracleMap{"name": "rest", "retries": retries}}}}
	}
	kind := oracleKind{apiVersion: group + "/v1", kind: "Route", resource: "routes", manifest: func(oracleDice) oracleMap { return routes("checkout", 1.5) }}
	p, err := loadPin(t, s, kind, "shop", `spec: {tls: {mode: {strict: true}}, http: [{$patch: merge, $key: name},
		{name: checkout, $patch: update, timeout: 30s}, {name: rest, retries: null}, {name: new, weight: 0.25}]}`)
	check(t, err)
	p.awaitActing()
	for _, name := range []string{"checkout", "renamed", "checkout"} {
		if got := p.tryPair(p.object(routes(name, 2.5))); (got == pinHeld) != (name == "checkout") {
			t.Errorf("with the route %s: %s", name, got)
		}
	}
	stored := p.patchAs("kubectl-patch", types.JSONPatchType, `[{"op":"replace","path":"/spec/http/0/name","value":"renamed"},{"op":"replace","path":"/spec/http/0/timeout","value":"1s"}]`)
	renamed := p.unpinned(p.object(routes("renamed", 2.5)))
	p.expect(stored, "is gone", renamed, renamed)
}

func TestPinWarnsThoseWhomItOverrides(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	p, err := loadPin(t, s, oracleKinds()[1], "warned", `data: {plain: pinned}`)
	check(t, err)
	createAdmissionObject(t, s, "v1", "ValidatingAdmissionPolicy", p.name, oracleMap{
		"matchConstraints": p.constraints(s), "validations": oracleList{oracleMap{"expression": p.program.Quiet, "message": "overridden"}},
	})
	createAdmissionObject(t, s, "v1", "ValidatingAdmissionPolicyBinding", p.name, oracleMap{"policyName": s.namespace + "-" + p.name, "validationActions": oracleList{"Warn"}})
	var warnings strings.Builder
	config := rest.CopyConfig(shared.Config)
	config.WarningHandler, config.WarningHandlerWithContext = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{}), nil
	client, err := dynamic.NewForConfig(config)
	check(t, err)
	p.objects = client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace(s.namespace)
	obj := p.object(oracleConfigMap(oracleDice{}))
	check(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, policyLoadTime, true, func(context.Context) (bool, error) {
		_, err := p.dryCreate(obj, p.name)
		return err == nil && warnings.Len() > 0, nil
	}))
	p.mustWrite(obj)
	byHand := func(text string) func() { return func() { p.patchAs("kubectl-patch", types.MergePatchType, text) } }
	for _, step := range []struct {
		name  string
		write func()
		warns bool
	}{
		{"the owner's apply", func() { p.mustWrite(obj) }, true},
		{"a hand edit of the pinned value", byHand(`{"data":{"plain":"hand"}}`), true},
		{"a hand edit of another", byHand(`{"data":{"other":"hand"}}`), false},
		{"an apply of the pinned value", func() { p.mustWrite(edited(t, obj, `"one"`, `"pinned"`)) }, false},
	} {
		warnings.Reset()
		if step.write(); strings.HasSuffix(warnings.String(), "overridden\n") != step.warns || !step.warns && warnings.Len() > 0 {
			t.Errorf("%s: warned %q", step.name, warnings.String())
		}
	}
}

func TestPinFindsEntriesByOtherFields(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[0], "keys", `spec: {template: {spec: {
		containers: [{name: app, volumeMounts: [{mountPath: /data, readOnly: true}],
			envFrom: [{$patch: merge, $key: configMapRef.name}, {configMapRef: {name: extra, optional: true}}], env: [{value: fast, $patch: delete}]}],
		tolerations: [{$patch: merge, $key: [key, effect]}, {key: gpu, effect: null, operator: Exists}]}}}`)
	first := p.object(oracleDeployment(oracleDice{}))
	for i, obj := range []*unstructured.Unstructured{first, edited(t, first, "/data", "/srv"), first, edited(t, first, `{"name":"MODE","value":"fast"},`, "")} {
		if got := p.tryPair(obj); (got == pinHeld) != (i != 1) {
			t.Errorf("manifest %d: %s", i, got)
		}
	}
}

func TestPinReplacesAndYieldsPartByPart(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[0], "parts", `spec: {template: {spec: {containers: [{name: app,
		env: [{name: "*", $patch: delete}, {name: DEBUG, $patch: update}], resources: {$patch: replace, limits: {memory: 1Gi}},
		livenessProbe: {$default: {httpGet: {port: 8080, path: /pinned}, periodSeconds: 7}}}]}}}`)
	first := p.object(oracleDeployment(oracleDice{}))
	withProbe := func(probe string) *unstructured.Unstructured {
		return edited(t, first, `"readinessProbe"`, `"livenessProbe":`+probe+`,"readinessProbe"`)
	}
	for i, obj := range []*unstructured.Unstructured{first, withProbe(`{"exec":{"command":["true"]}}`), first, withProbe(`{"httpGet":{"port":81}}`)} {
		if got := p.tryPair(obj); got != pinHeld {
			t.Errorf("manifest %d: %s", i, got)
		}
	}
}

func TestPinRemembersThePlaceOfAnEntryThatItsOwnerTakesOver(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[0], "taken", `spec: {template: {spec: {containers: [{name: app, env: [{$patch: replace}, {name: ONLY, value: pinned}]}]}}}`)
	first := p.object(oracleDeployment(oracleDice{}))
	takingOver := edited(t, first, `{"name":"DEBUG"`, `{"name":"ONLY","value":"own"},{"name":"DEBUG"`)
	for _, p.replaces = range []bool{false, true} {
		for i, obj := range []*unstructured.Unstructured{first, takingOver} {
			if got := p.tryPair(obj); got != pinHeld {
				t.Errorf("manifest %d: %s", i, got)
			}
		}
	}
}

func TestPinnedStrategyKeepsTheOwnersDefaults(t *testing.T) {
	t.Parallel()
	p := actingPin(t, oracleKinds()[0], "recreate", `spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {containers: [{name: app, image: "pinned:9"}]}}}`)
	const partial = `{"rollingUpdate":{"maxUnavailable":0}}`
	first := edited(t, p.object(oracleDeployment(oracleDice{})), `{"rollingUpdate":{"maxSurge":1,"maxUnavailable":1},"type":"RollingUpdate"}`, partial)
	if got := p.tryPair(first); got != pinHeld {
		t.Fatal(got)
	}
	// This is what Helm 3 and client-side apply send.
	stored := p.patchAs("helm", types.StrategicMergePatchType, `{"spec":{"strategy":`+partial+`}}`)
	if memory := p.expect(stored, "", p.rendered(first), p.unpinned(first)); len(memory.Outdated) > 0 {
		t.Errorf("outdated: %v", memory.Outdated)
	}
	renamed := edited(t, first, `"name":"app"`, `"name":"main"`)
	p.expect(p.mustWrite(renamed), "is gone", p.unpinned(renamed), p.unpinned(renamed))
}
