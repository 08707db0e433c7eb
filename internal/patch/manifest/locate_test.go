package manifest

import "testing"

const located = `apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: first}, spec: &shared {a: 1}}
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      app: x
      app.kubernetes.io/name: x
  spec:
    <<: *shared
    containers:
    - {name: old, $patch: delete}
    - name: app
      image: x
      args:
      - $patch: merge
      - --a=[1]
      env:
      - name: A
        value: x
      ports:
      - containerPort: 80
      - containerPort: 53
        protocol: UDP
      $deleteFromPrimitiveList/command: [x]
    tolerations:
    - {key: a, effect: NoSchedule}
    - {key: b, effect: NoSchedule}
`

func TestLocate(t *testing.T) {
	p := mustRead(t, piped("---\n"+located))[1]
	for field, want := range map[string]int{
		"":                                       5,
		"nothing.here":                           5,
		"spec.a":                                 4,
		"metadata.labels.app":                    9,
		"metadata.labels.app.kubernetes.io/name": 10,
		"metadata.labels.app.kubernetes.io/part": 8,
		"metadata.labels[app.kubernetes.io/name]":                             10,
		"spec.containers[name=app].image":                                     16,
		"spec.containers[name=old]":                                           14,
		"spec.containers[name=other].image":                                   13,
		"spec.containers[name=app].resources.limits":                          15,
		"spec.containers[name=app].command":                                   27,
		`spec.containers[name=app].args[="--a=[1]"]`:                          19,
		`.spec.containers[name="app"].env[name="A"].value`:                    22,
		`.spec.containers[name="app"].ports[containerPort=80,protocol="TCP"]`: 24,
		"spec.containers[name=app].ports[containerPort=53,protocol=UDP]":      25,
		"spec.containers[0].args[0]":                                          19,
		"spec.containers[1]":                                                  13,
		"spec.containers[-1]":                                                 13,
		"spec.containers.image":                                               13,
	} {
		if got := p.Locate(field, nil); got.File != "<stdin>" || got.Line != want+1 {
			t.Errorf("%s: got %v, want line %d", field, got, want+1)
		}
	}
}

func TestLocateCountsMergedEntries(t *testing.T) {
	p := mustRead(t, piped(located))[1]
	merged, err := asKubectlReads(`spec:
  containers:
  - {name: sidecar, image: x}
  - {name: app, image: x, args: [--z, "--a=[1]"], env: [{name: Z, value: x}, {name: A, value: x}]}
  tolerations: [{key: z, effect: NoSchedule}, {key: a, effect: NoSchedule}, {key: b, effect: NoSchedule}]`)
	if err != nil {
		t.Fatal(err)
	}
	for field, want := range map[string]int{
		"spec.containers[0].image":         13,
		"spec.containers[1].image":         16,
		"spec.containers[1].args[1]":       19,
		"spec.containers[1].env[0].value":  20,
		"spec.containers[name=app].env[1]": 21,
		"spec.containers[2]":               13,
		"spec.tolerations[0].key":          28,
		"spec.tolerations[2].key":          30,
	} {
		if got := p.Locate(field, merged).Line; got != want {
			t.Errorf("%s: got line %d, want %d", field, got, want)
		}
	}
}

func TestLocateFindsStringData(t *testing.T) {
	p := readOne(t, fragment("kind: Secret\ndata:\n  a: YQ==\nstringData:\n  b.txt: b"))
	for field, want := range map[string]int{"data.a": 3, ".data.b.txt": 5, "data[b.txt]": 5, "type": 1} {
		if got := p.Locate(field, nil).Line; got != want {
			t.Errorf("%s: got line %d, want %d", field, got, want)
		}
	}
}
