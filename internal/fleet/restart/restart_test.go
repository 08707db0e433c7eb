package restart

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/yaml"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

var settings = object.Ref{APIVersion: "v1", Kind: "ConfigMap", Name: "c"}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func deployment(t *testing.T, name, pod string) *unstructured.Unstructured {
	return parse(t, "apiVersion: apps/v1, kind: Deployment, metadata: {name: "+name+"}, spec: {template: {spec: {"+pod+"}}}")
}

func readingKey(key string) string {
	return "containers: [{env: [{valueFrom: {configMapKeyRef: {name: c, key: " + key + "}}}]}]"
}

func TestWhichKeysAWorkloadReads(t *testing.T) {
	mounted := func(mounts, source string) string {
		return "containers: [{volumeMounts: [" + mounts + "]}], volumes: [{name: v, " + source + "}]"
	}
	const whole, items = "configMap: {name: c}", "configMap: {name: c, items: [{key: a, path: conf/a.txt}, {key: b, path: b.txt}]}"
	// The keys that are tried are a, b and z, of the ConfigMap c and then of the Secret c.
	for pod, want := range map[string]string{
		readingKey("a"): "[a] []",
		"initContainers: [{env: [{valueFrom: {secretKeyRef: {name: c, key: b}}}]}]":        "[] [b]",
		"containers: [{}, {envFrom: [{configMapRef: {name: c}}]}]":                         "[a b z] []",
		"initContainers: [{envFrom: [{secretRef: {name: c}}, {configMapRef: {name: d}}]}]": "[] [a b z]",
		"containers: [{env: [{name: c, value: c}]}], imagePullSecrets: [{name: c}]":        "[] []",
		mounted("{name: v}", whole): "[a b z] []",
		mounted("", whole):          "[a b z] []",
		mounted("{name: v}", "secret: {secretName: c, items: [{key: z, path: z}]}"): "[] [z]",
		mounted("{name: v}", items):                                                          "[a b] []",
		mounted("{name: v, subPath: b}, {name: other}", whole):                               "[b] []",
		mounted("{name: v, subPath: b}, {name: v}", whole):                                   "[a b z] []",
		mounted("{name: v, subPathExpr: $(POD)}", whole):                                     "[a b z] []",
		mounted("{name: v, subPath: ..data}", whole):                                         "[a b z] []",
		mounted("{name: v, subPath: conf/}", items):                                          "[a] []",
		mounted("{name: v}", "projected: {sources: [{"+items+"}, {secret: {name: c}}]}"):     "[a b] [a b z]",
		mounted("{name: v}", "projected: {sources: [{serviceAccountToken: {path: token}}]}"): "[] []",
	} {
		readers := ReadersAmong([]*unstructured.Unstructured{deployment(t, "web", pod)})
		keysOf := func(kind string) []string {
			return slices.DeleteFunc([]string{"a", "b", "z"}, func(key string) bool { return len(readers.Of(object.Ref{Kind: kind, Name: "c"}, []string{key})) == 0 })
		}
		if got := fmt.Sprint(keysOf("ConfigMap"), keysOf("Secret")); got != want {
			t.Errorf("%s: got %s, want %s", pod, got, want)
		}
	}
}

func TestWhoIsRunningWithAKey(t *testing.T) {
	const reads = "containers: [{envFrom: [{secretRef: {name: c}}]}]"
	workload := func(kind, name, spec, pod string) string {
		return "apiVersion: apps/v1, kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + spec + "template: {spec: {" + pod + "}}}"
	}
	pod := func(name, owner, labels string) string {
		return "apiVersion: v1, kind: Pod, metadata: {name: " + name + ", ownerReferences: [{" + owner + "}], labels: {" + labels + "}}, spec: {" + reads + "}"
	}
	var objects []*unstructured.Unstructured
	for _, text := range []string{
		workload("DaemonSet", "rolls", "", reads),
		workload("DaemonSet", "manual", "updateStrategy: {type: OnDelete}, ", reads),
		workload("DaemonSet", "nowhere", "", reads) + ", status: {observedGeneration: 1}",
		workload("Deployment", "idle", "replicas: 0, ", reads),
		workload("Deployment", "csi", "", "volumes: [{csi: {nodePublishSecretRef: {name: c}}}]"),
		workload("Deployment", "azure", "", "volumes: [{azureFile: {secretName: c}}]"),
		workload("Deployment", "iscsi", "", "volumes: [{name: v, iscsi: {secretRef: {name: c}}}]"),
		workload("Deployment", "flex", "", "volumes: [{flexVolume: {secretRef: {name: c}}}]"),
		workload("Deployment", "both", "", "volumes: [{cephfs: {secretRef: {name: c}}}], "+reads),
		pod("bare", "", ""), pod("finished", "", "") + ", status: {phase: Succeeded}",
		pod("a", "apiVersion: apps/v1, kind: ReplicaSet, name: web-1, controller: true", "pod-template-hash: '1'"),
		pod("b", "apiVersion: apps/v1, kind: ReplicaSet, name: shop-2, controller: true", "rollouts-pod-template-hash: '2'"),
		pod("c", "apiVersion: apps/v1, kind: DaemonSet, name: manual, controller: true", ""),
		pod("d", "apiVersion: example.com/v1, kind: Cluster, name: db, controller: true", ""),
		pod("e", "apiVersion: example.com/v1, kind: Cluster, name: db, controller: true", ""),
	} {
		objects = append(objects, parse(t, text))
	}
	const byDriver = "a volume's driver reads the Secret when it mounts"
	want := []Reader{
		{"cluster.example.com/db", "kpatch cannot roll its pods"}, {"daemonset.apps/manual", "its update strategy is OnDelete"}, {"daemonset.apps/rolls", ""},
		{"deployment.apps/azure", byDriver}, {"deployment.apps/both", ""}, {"deployment.apps/csi", byDriver}, {"deployment.apps/flex", byDriver},
		{"deployment.apps/iscsi", byDriver}, {"deployment.apps/web", ""}, {"pod/bare", "a bare Pod"}, {"rollout.argoproj.io/shop", ""},
	}
	if got := Running(object.Ref{Kind: "Secret", Name: "c"}, []string{"a"}, ReadersAmong(objects)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTokensChangeOnlyWithTheKeysThatAWorkloadReads(t *testing.T) {
	readers := ReadersAmong([]*unstructured.Unstructured{deployment(t, "web", readingKey("a")), deployment(t, "db", readingKey("b"))})
	record := &undo.Record{Fields: []undo.Field{{Difference: fields.Difference{Path: fields.At("data", "a"), After: fields.Cell{Value: "new", Present: true}}}}}
	var state undo.Restart
	for i, step := range []struct {
		changed []string
		asked   bool
		named   string
		// want is the latest token and those of web, db and api. A token is the number of the step that brought it.
		want string
	}{
		{[]string{"a"}, false, "", ":,,"},
		{nil, true, "", "1:1,,"},
		{nil, true, "", "1:1,,"},
		{[]string{"b"}, true, "", "3:1,3,"},
		{nil, false, "", "3:1,3,"},
		{nil, true, "api", "3:1,3,3"},
		{[]string{"a"}, false, "", ":1,3,3"},
		{nil, true, "", "7:7,3,3"},
		{[]string{"unread"}, true, "api", "8:7,3,8"},
	} {
		request := &Request{Token: fmt.Sprint(i), ReadersOf: func(keys []string) []*unstructured.Unstructured { return readers.Of(settings, keys) }}
		var restarter planner.Restarter
		if step.asked {
			restarter = request
		}
		if step.named != "" {
			request.Named = append(request.Named, deployment(t, step.named, ""))
		}
		state = planner.NextRestart(restarter, state, record, step.changed)
		of := func(name string) string { return state.Workloads["deployment.apps/"+name] }
		if got := state.Token + ":" + of("web") + "," + of("db") + "," + of("api"); got != step.want {
			t.Fatalf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func TestChangedKeys(t *testing.T) {
	before := parse(t, "metadata: {labels: {l: a}}, data: {same: a, edited: a, gone: ''}, binaryData: {bytes: YQ==}").Object
	after := parse(t, "metadata: {labels: {l: b}}, data: {same: a, edited: b, added: ''}, binaryData: {bytes: Yg==}").Object
	if got := fmt.Sprint((&planner.Step{Before: before, After: after}).ChangedKeys()); got != "[added bytes edited gone]" {
		t.Errorf("got %s", got)
	}
}

// Clusters store the manager and the annotation, so a later release must derive the same.
func TestNamesOfARestart(t *testing.T) {
	cause := CauseOf(settings, object.Named("tuning"), nil)
	plain, operated := parse(t, "metadata: {name: web}"), parse(t, "metadata: {name: web, ownerReferences: [{kind: Prometheus}]}")
	const want = "kpatch-restart-c-febe8cd0 map[spec:map[template:map[metadata:map[annotations:map[restart.kpatch.io/c-febe8cd0:t]]]]]"
	if got := fmt.Sprint(cause.Identity().Manager, " ", cause.Body(plain, "t")); got != want {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(cause.Body(operated, "t")); !strings.Contains(got, "[kubectl.kubernetes.io/kpatch-restart-c-febe8cd0:t]") {
		t.Errorf("got %s for the workload of an operator", got)
	}
	restarted := &unstructured.Unstructured{Object: cause.Body(plain, "t")}
	restarted.SetOwnerReferences(operated.GetOwnerReferences())
	if got := cause.Body(restarted, "t"); !fields.Equal(got, cause.Body(plain, "t")) {
		t.Errorf("a workload that has the annotation gets another: %s", got)
	}
	moved := &undo.Record{Name: "renamed", Restart: undo.Restart{FirstManager: cause.Patch.Manager}}
	if got := CauseOf(settings, object.Named("renamed"), moved).Identity(); got.Manager != cause.Identity().Manager {
		t.Errorf("a patch that has moved gets another restart: %+v", got)
	}
	for _, name := range []string{"a", "kube-root-ca.crt", "x.yaml", strings.Repeat("long-name.", 25) + "end"} {
		cause.Config.Name = name
		for key := range view.Map(cause.Body(operated, "t")).Child("spec", "template", "metadata", "annotations") {
			if problems := validation.IsQualifiedName(key); len(problems) > 0 {
				t.Errorf("%s: %s", key, problems)
			}
		}
	}
}

func TestRestartIsOwedOnlyForAChangedKeyWithNoToken(t *testing.T) {
	value := fields.Cell{Value: "new", Present: true}
	changed := func(path fields.Path, before fields.Cell) []undo.Field {
		return []undo.Field{{Difference: fields.Difference{Path: path, Before: before, After: value}}}
	}
	for name, c := range map[string]struct {
		record *undo.Record
		want   bool
	}{
		"no record":       {nil, false},
		"a changed key":   {&undo.Record{Fields: changed(fields.At("data", "a"), fields.Cell{})}, true},
		"restarted":       {&undo.Record{Fields: changed(fields.At("data", "a"), fields.Cell{}), Restart: undo.Restart{Token: "t"}}, false},
		"the same value":  {&undo.Record{Fields: changed(fields.At("data", "a"), value)}, false},
		"a changed label": {&undo.Record{Fields: changed(fields.At("metadata", "labels", "a"), fields.Cell{})}, false},
	} {
		if got := (&Trigger{Settings: manifest.Settings{Restart: new(true)}}).IsOwed(c.record); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestTheNameOfARestartGivesItsCauseBack(t *testing.T) {
	for _, patch := range []string{"tuning", "patches/a b.yaml#2", "odd (restart for secret/x)"} {
		name, isRestart := decodeName(CauseOf(settings, object.Named(patch), nil).Identity().Name)
		if want := (storedName{patch, "configmap/c"}); !isRestart || name != want {
			t.Errorf("got %#v, want %#v", name, want)
		}
	}
	for _, other := range []string{"", "tuning", "web (old)", "a (restart for configmap/c) b"} {
		if name, isRestart := decodeName(other); isRestart {
			t.Errorf("%q was taken for the restart %#v", other, name)
		}
	}
}
