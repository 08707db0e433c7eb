package e2e

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// A subject is an object for random histories, and the pieces that its patches are made of.
type subject struct {
	resource schema.GroupVersionResource
	original string
	// coOwned is a part of the original that a second manager may apply too.
	coOwned string
	// The pieces of one group exclude each other. In a piece, each # becomes a random digit from 1 to 3.
	groups [][]string
}

func inPod(pieces ...string) []string { return wrap("spec: {template: {spec: {", "}}}", pieces) }
func inApp(pieces ...string) []string {
	return inPod(wrap("containers: [{name: app, ", "}]", pieces)...)
}

func wrap(before, after string, pieces []string) []string {
	wrapped := make([]string, len(pieces))
	for i, piece := range pieces {
		wrapped[i] = before + piece + after
	}
	return wrapped
}

func metadataPieces() [][]string {
	return [][]string{
		wrap("metadata: {labels: {", "}}", []string{"l1: v#", "l1: null", "l#: v#", "l#: null", "$patch: replace, l3: v#"}),
		wrap("metadata: {annotations: {", "}}", []string{"a#: v#", "a#: null"}),
	}
}

func deploymentSubject() subject {
	return subject{
		resource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
		// Paused, so that thousands of histories start no pods.
		original: `{apiVersion: apps/v1, kind: Deployment, metadata: {labels: {l1: v1}}, spec: {paused: true, replicas: 2, selector: {matchLabels: {app: web}},
			template: {metadata: {labels: {app: web}, annotations: {a1: v1}}, spec: {nodeSelector: {n1: v1}, tolerations: [{key: t1, operator: Exists}],
			containers: [{name: app, image: "web:1", args: [-a1, -z], env: [{name: E1, value: v1}, {name: E2, value: v2}, {name: Z, value: z}],
			ports: [{containerPort: 81, name: p1}], resources: {limits: {cpu: "1"}}, readinessProbe: {tcpSocket: {port: 81}}}, {name: side1, image: "side:1"}]}}}}`,
		coOwned: `{spec: {replicas: 2, template: {spec: {containers: [{name: app, image: "web:1", env: [{name: E1, value: v1}]}]}}}}`,
		groups: append(metadataPieces(),
			[]string{"spec: {replicas: #}", "spec: {replicas: null}", "spec: {minReadySeconds: #}"},
			[]string{"spec: {strategy: {type: Recreate, rollingUpdate: null}}", "spec: {strategy: {type: Recreate}}", "spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: #}}}"},
			wrap("spec: {template: {metadata: {annotations: ", "}}}", []string{"{a#: v#}", "{a#: null}", "null"}),
			inPod("nodeSelector: {$patch: merge, n#: v#}", "nodeSelector: {n#: null}", "nodeSelector: {$patch: replace, n#: v#}", "nodeSelector: null"),
			inPod("tolerations: [{$patch: merge}, {key: t#, operator: Exists}]", "tolerations: [{key: t#, $patch: delete}]", "tolerations: [{$patch: replace}]"),
			inPod(`containers: [{name: side#, image: "side:#"}]`, "containers: [{name: side#, $patch: delete}]"),
			inApp(`image: "web:#"`),
			inApp("args: [{$patch: merge}, -a#]", "args: [{$patch: merge}, -a2, -a3]", "$deleteFromPrimitiveList/args: [-a#]", "args: [{$patch: replace}, -a#]", "args: null"),
			inApp("env: [{name: E#, value: v#}]", "env: [{name: E#, $patch: delete}]", "env: [{name: Z, value: z}, {name: E#, value: v#}]",
				"env: [{name: E#, value: null, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", "env: [{$patch: replace}, {name: E#, value: v#}]", "env: null"),
			inApp("ports: [{containerPort: 8#}]", "ports: [{containerPort: 81, $patch: delete}, {containerPort: 9#, name: p1}]"),
			inApp("resources: {limits: {cpu: 0.#}}", "resources: {limits: {memory: '#Mi'}}", "resources: {limits: {cpu: null}}", "resources: null"),
			inApp("readinessProbe: null", "readinessProbe: {periodSeconds: #}", "livenessProbe: {tcpSocket: {port: 8#}}", "livenessProbe: {periodSeconds: #}"),
		),
	}
}

func configMapSubject() subject {
	return subject{
		resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"},
		original: `{apiVersion: v1, kind: ConfigMap, metadata: {annotations: {a1: v1}}, data: {k1: v1, k2: v2}}`,
		coOwned:  `{data: {k1: v1}}`,
		groups: append(metadataPieces(),
			[]string{"data: {k#: v#}", "data: {k#: null}", "data: {k1: v#, k3: v#}", "data: {k2: null, k3: v#}", "data: {$patch: replace, k#: v#}", "data: null"},
			[]string{"binaryData: {b#: AAA#}", "binaryData: {b#: null}"},
		),
	}
}

func secretSubject() subject {
	return subject{
		resource: schema.GroupVersionResource{Version: "v1", Resource: "secrets"},
		original: `{apiVersion: v1, kind: Secret, metadata: {labels: {l1: v1}}, data: {k1: AAA1}, stringData: {k2: plain2}}`,
		coOwned:  `{data: {k1: AAA1}}`,
		groups: append(metadataPieces(),
			[]string{"data: {k#: AAA#}", "stringData: {k#: plain#}", "data: {k#: null}", "data: {k1: null, k3: AAA#}", "data: {$patch: replace, k#: AAA#}", "data: null"},
		),
	}
}

func customSubject() subject {
	return subject{
		resource: schema.GroupVersionResource{Group: "history.test", Version: "v1", Resource: "gadgets"},
		original: `{apiVersion: history.test/v1, kind: Gadget, spec: {size: 2, plain: [x1, z], set: [s1, z], keyed: [{name: n1, value: 1}, {name: z}], free: {f1: 1, list: [1]}}}`,
		coOwned:  `{spec: {size: 2, set: [s1]}}`,
		groups: append(metadataPieces(),
			inSpec("size: #", "size: null", "mode: m#", "mode: null"),
			inSpec("plain: [{$patch: merge}, x#]", "$deleteFromPrimitiveList/plain: [x#]", "plain: [{$patch: replace}, x#]", "plain: null"),
			inSpec("set: [s#]", "$deleteFromPrimitiveList/set: [s#]", "set: [{$patch: replace}, s#]"),
			inSpec("keyed: [{name: n#, value: #}]", "keyed: [{name: n#, $patch: delete}]", "keyed: [{name: n#, value: null}]"),
			inSpec("free: {f#: #}", "free: {f#: null}", "free: {deep: {f#: #}}", "free: {list: [{$patch: merge}, #]}", "free: {f1: {now: map}}", "free: null"),
		),
	}
}

const gadgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.history.test}
spec:
  group: history.test
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
                mode: {type: string, default: m1}
                plain: {type: array, items: {type: string}}
                set: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                keyed:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, value: {type: integer}}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// randomPatch joins pieces of up to four groups.
func (s subject) randomPatch(random *rand.Rand) (string, error) {
	var patch any
	for _, group := range random.Perm(len(s.groups))[:1+random.IntN(min(4, len(s.groups)))] {
		piece := s.groups[group][random.IntN(len(s.groups[group]))]
		for strings.Contains(piece, "#") {
			piece = strings.Replace(piece, "#", strconv.Itoa(1+random.IntN(3)), 1)
		}
		var part any
		if err := yaml.Unmarshal([]byte(piece), &part); err != nil {
			return "", err
		}
		patch = joinPieces(patch, part)
	}
	text, err := json.Marshal(patch)
	return string(text), err
}

// joinPieces meets two lists only at containers, since the groups are apart otherwise.
func joinPieces(a, b any) any {
	switch a := a.(type) {
	case map[string]any:
		for key, v := range b.(map[string]any) {
			a[key] = joinPieces(a[key], v)
		}
		return a
	case []any:
		added := b.([]any)[0].(map[string]any)
		if i := slices.IndexFunc(a, func(entry any) bool { return entry.(map[string]any)["name"] == added["name"] }); i >= 0 {
			a[i] = joinPieces(a[i], added)
			return a
		}
		return append(a, added)
	}
	return b
}
