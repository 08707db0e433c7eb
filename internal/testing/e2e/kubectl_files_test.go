package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/testing/randompatch"
)

// A handwrittenPatch has a habit of people's files that the random patches lack.
type handwrittenPatch struct {
	habit, resource string
	patchType       manifest.Type
	// text has NAME where the object's name goes.
	text string
}

func handwrittenPatches() []handwrittenPatch {
	const strategic, merge, json = manifest.StrategicPatch, manifest.MergePatch, manifest.JSONPatch
	inPod := func(text string) string { return "spec: {template: {spec: {" + text + "}}}" }
	inApp := func(text string) string { return inPod("containers: [{name: app, " + text + "}]") }
	const container = "/spec/template/spec/containers/"
	return []handwrittenPatch{
		{"the output of a generator", "deployments", strategic, `# Generated.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, creationTimestamp: null}
spec:
  strategy: {}
  template:
    metadata: {creationTimestamp: null}
    spec:
      containers: [{name: new, image: "new:1", resources: {}}]
status: {}
`},
		{"a removed version", "deployments", strategic, "apiVersion: extensions/v1beta1\nkind: Deployment\nspec: {replicas: 1}"},
		{"a version of another group", "deployments", strategic, "apiVersion: v1\nkind: Deployment\nspec: {replicas: 1}"},
		{"a version that never was", "deployments", strategic, "apiVersion: apps/v2\nkind: Deployment\nspec: {replicas: 1}"},
		{"a kind in lower case", "deployments", strategic, "apiVersion: apps/v1\nkind: deployment\nspec: {replicas: 1}"},
		{"nulls in new entries", "deployments", strategic, inPod(`containers: [{name: new, image: "new:1", env: null, resources: {limits: null},
 ports: [{containerPort: 1, protocol: null}]}], tolerations: [{key: c, operator: Exists, value: null}], volumes: [{name: v, emptyDir: null, secret: {secretName: s}}]`)},
		{"a volume of no type", "deployments", strategic, inPod("volumes: [{name: v, emptyDir: }]")},
		{"a volume of another type", "deployments", strategic, inPod("volumes: [{name: tmp, emptyDir: null, persistentVolumeClaim: {claimName: c}}]")},
		{"values that the server leaves out", "deployments", strategic, inPod(`hostNetwork: false, nodeName: "", initContainers: [], affinity: {}, tolerations: [], nodeSelector: {},
 containers: [{name: app, command: [], args: [], tty: false, env: [{name: A, value: ""}, {name: Z, value: }], volumeMounts: [{name: tmp, mountPath: /tmp, readOnly: false, subPath: ""}]}]`)},
		{"empty values for defaults", "deployments", strategic, inPod(`dnsPolicy: "", containers: [{name: app, imagePullPolicy: "", livenessProbe: {timeoutSeconds: 0, initialDelaySeconds: 0}}]`)},
		{"a blank entry", "deployments", strategic, inApp("args: [-v, null]")},
		{"a variable from elsewhere", "deployments", strategic, inApp("env: [{name: A, value: null, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: C, value: c, valueFrom: null}]")},
		{"an entry deleted and added", "deployments", strategic, inApp("env: [{name: C, $patch: delete}, {name: C, value: c}, {name: Z, $patch: delete}]")},
		{"an entry twice", "deployments", strategic, inApp("env: [{name: Z, value: a}, {name: Z, value: b}]")},
		{"a replacing entry", "deployments", strategic, inApp("env: [{name: A, value: a, $patch: replace}, {name: Z, value: z}]")},
		{"deletions from a list that is absent", "deployments", strategic, inPod("initContainers: [{name: init, $patch: delete}], containers: [{name: side, env: [{name: A, $patch: delete}]}]")},
		{"deleted and replaced maps", "deployments", strategic, inApp("resources: {$patch: delete}, securityContext: {$patch: delete}, livenessProbe: {$patch: replace, exec: {command: [a]}}")},
		{"numbers as people write them", "deployments", strategic, inPod(`volumes: [{name: conf, configMap: {defaultMode: 0755}}],
 containers: [{name: app, resources: {limits: {cpu: 1.0, memory: 1.5Gi, example.com/gpu: 1}, requests: {cpu: .1, memory: 1e9}}}]`)},
		{"the deprecated service account", "deployments", strategic, inPod("serviceAccount: runner")},
		{"another strategy", "deployments", strategic, "spec: {strategy: {$retainKeys: [type], type: Recreate}}"},
		{"everything commented out", "deployments", strategic, "metadata:\n  labels:\n    # a: b\n  annotations:\n    # a: b\n"},
		{"a port for both protocols", "services", strategic, "spec: {ports: [{name: a, port: 81, protocol: TCP}, {name: b, port: 81, protocol: UDP}]}"},
		{"another type of Service", "services", strategic, "spec: {type: NodePort, ports: [{port: 80, nodePort: 30917}, {port: 53, $patch: delete}]}"},
		{"empty values in a Service", "services", strategic, `spec: {clusterIP: "", sessionAffinity: "", ports: [{name: a, port: 81, targetPort: 0, nodePort: null}]}`},
		{"a whole list of containers", "deployments", merge, inPod(`containers: [{name: app, image: "app:2", env: null, ports: [{containerPort: 80, protocol: null}]}]`)},
		{"a whole object", "configmaps", strategic, "$patch: replace\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: NAME}\ndata: {b: c}"},
		{"keys that are numbers", "configmaps", merge, "data:\r\n  9000: shop/web:80\r\n  day: 2024-01-02\r\n  a:\r\n"},
		{"a whole manifest", "roles", merge, "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: NAME, annotations: {}}\nrules: []"},
		{"escapes and appends", "deployments", json, `# With a comment.
- {op: add, path: /metadata/annotations/example.com~1b, value: "true"}
- {op: remove, path: /metadata/labels/app.kubernetes.io~1name}
- {op: replace, path: ` + container + `1/command, value: [sh]}
- {op: add, path: ` + container + `1/resources/limits, value: {cpu: 1}}
- {op: add, path: ` + container + `0/args/0, value: -v}
- {op: add, path: ` + container + `0/env/-, value: {name: Z, value: null}}
`},
		{"null and empty values", "deployments", json, `[
	{"op": "replace", "path": "` + container + `0/livenessProbe", "value": null},
	{"op": "replace", "path": "` + container + `0/resources", "value": {}},
	{"op": "add", "path": "` + container + `1/env", "value": []},
	{"op": "add", "path": "/spec/template/metadata/annotations", "value": {}},
	{"op": "remove", "path": "/spec/template/spec/securityContext", "value": "unused"},
]`},
		{"new keys for entries", "deployments", json, `[{op: replace, path: ` + container + `0/name, value: main}, {op: replace, path: ` + container + `0/ports/1/containerPort, value: 81}]`},
		{"all of metadata", "configmaps", json, `[{op: replace, path: /metadata/name, value: NAME}, {op: add, path: /metadata/annotations, value: {a: b}}, {op: remove, path: /metadata/labels}]`},
		{"all of a spec", "services", json, `[{op: replace, path: /spec, value: {selector: {app: z}, ports: [{port: 81}]}}]`},
	}
}

func TestHandwrittenPatchesGiveWhatKubectlGives(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	client, err := cluster.New(shared.Config)
	check(t, err)
	client.Concurrency = 3
	patches, kinds := handwrittenPatches(), randompatch.Kinds()
	client.Each(len(patches), func(i int) {
		t.Run(patches[i].habit, func(t *testing.T) {
			own := *s
			own.t = t
			c := comparison{sandbox: &own, client: client, name: fmt.Sprint("h-", i), patchType: patches[i].patchType}
			c.kind = kinds[slices.IndexFunc(kinds, func(kind randompatch.Kind) bool { return kind.Resource.Resource == patches[i].resource })]
			c.patch = strings.ReplaceAll(patches[i].text, "NAME", c.name)
			c.createObject(i%2 == 0)
			if outcome := c.play(); outcome != sameChange && outcome != sameNoChange {
				t.Errorf("got: %s", outcome)
			}
		})
	})
}
