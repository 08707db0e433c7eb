// Package randompatch makes seeded random patches, for the tests that compare kpatch with kubectl, with kustomize and with itself.
package randompatch

import "k8s.io/apimachinery/pkg/runtime/schema"

// A Kind is a kind of object, with an example to patch.
type Kind struct {
	Resource schema.GroupVersionResource
	Original string
	// Other has, at the same paths, values that the original might as well have. The patches are made of them.
	Other string
}

// GizmoDefinition is the CRD of the custom resource among the Kinds.
const GizmoDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gizmos.language.test},
 spec: {group: language.test, scope: Namespaced, names: {kind: Gizmo, plural: gizmos}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {
  type: object, properties: {spec: {type: object, properties: {
   size: {type: integer, default: 1}, note: {type: string, nullable: true},
   limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}},
   selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
   tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
   routes: {type: array, items: {type: object, properties: {host: {type: string}, weight: {type: integer, default: 100}, paths: {type: array, items: {type: string}}}}},
   members: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}, role: {type: string}}}},
   values: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}}]}}`

// Kinds starts with the Deployment, which has the most fields.
func Kinds() []Kind {
	const (
		metadata      = `metadata: {labels: {team: a, app.kubernetes.io/name: x}, annotations: {example.com/a: "1"}}`
		otherMetadata = `metadata: {labels: {team: b, tier: web}, annotations: {example.com/a: "2", note: "a: b"}}`
	)
	return []Kind{{
		Resource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
		Original: `{apiVersion: apps/v1, kind: Deployment, ` + metadata + `, spec: {paused: true, replicas: 2, selector: {matchLabels: {app: x}},
 strategy: {rollingUpdate: {maxSurge: 1}}, template: {metadata: {labels: {app: x}}, spec: {nodeSelector: {disk: ssd, zone: a},
  tolerations: [{key: a, operator: Exists}, {key: b, value: "1"}], imagePullSecrets: [{name: one}],
  volumes: [{name: tmp, emptyDir: {}}, {name: conf, configMap: {name: conf}}],
  containers: [{name: app, image: "app:1", args: [-v, "2", --port=80], env: [{name: A, value: "1"}, {name: B, value: "2"}, {name: C, valueFrom: {secretKeyRef: {name: s, key: k}}}],
    ports: [{containerPort: 53, protocol: UDP}, {containerPort: 80}], resources: {limits: {memory: 1Gi}}, volumeMounts: [{name: tmp, mountPath: /tmp}],
    livenessProbe: {httpGet: {port: 80}}}, {name: side, image: "side:1"}]}}}}`,
		Other: `{` + otherMetadata + `, spec: {replicas: 0, minReadySeconds: 5, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}},
 template: {metadata: {annotations: {scrape: "true"}}, spec: {nodeSelector: {disk: hdd, pool: b}, serviceAccountName: runner, hostNetwork: false, securityContext: {runAsUser: 0},
  tolerations: [{key: c, effect: NoSchedule, operator: Exists}, {key: a, operator: Exists}], imagePullSecrets: [{name: two}, {name: one}],
  affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}]}},
  volumes: [{name: keys, secret: {secretName: keys}}, {name: conf, configMap: {name: other, items: [{key: a, path: a}]}}, {name: tmp, emptyDir: {sizeLimit: 1024Mi}}],
  initContainers: [{name: init, image: "init:1", command: [sh]}],
  containers: [{name: app, image: "app:2", args: [--debug, "2"], imagePullPolicy: Always,
    env: [{name: D, value: ""}, {name: B, value: "3"}, {name: A, value: "1"}, {name: E, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], envFrom: [{configMapRef: {name: env}}],
    ports: [{containerPort: 8080, name: web}, {containerPort: 53, name: dns}], resources: {limits: {cpu: 0.5}, requests: {memory: 1024}},
    volumeMounts: [{name: conf, mountPath: /etc/app, readOnly: true}], livenessProbe: {httpGet: {port: 81, path: /live}, periodSeconds: 3}},
   {name: proxy, image: "proxy:1", securityContext: {capabilities: {drop: [ALL]}}}, {name: side, image: "side:latest", env: [{name: A, value: x}]}]}}}}`,
	}, {
		Resource: schema.GroupVersionResource{Version: "v1", Resource: "services"},
		Original: `{apiVersion: v1, kind: Service, ` + metadata + `, spec: {selector: {app: x, tier: a},
 ports: [{name: http, port: 80, targetPort: 8080}, {name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53}]}}`,
		Other: `{` + otherMetadata + `, spec: {selector: {app: z, track: stable}, sessionAffinity: ClientIP, publishNotReadyAddresses: true, internalTrafficPolicy: Local,
 externalIPs: [192.0.2.1, 192.0.2.2], ports: [{name: https, port: 443, targetPort: tls}, {name: web, port: 80, appProtocol: http}, {name: dns, port: 53, targetPort: 5353}]}}`,
	}, {
		Resource: schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
		Original: `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, ` + metadata + `,
 rules: [{apiGroups: [""], resources: [pods, services], verbs: [get, list]}, {apiGroups: [apps], resources: [deployments], verbs: [get]}]}`,
		Other: `{` + otherMetadata + `, rules: [{apiGroups: [batch], resources: [jobs], verbs: [watch, get], resourceNames: [one]}, {apiGroups: [apps], resources: [deployments], verbs: [get]}]}`,
	}, {
		Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"},
		Original: `{apiVersion: v1, kind: ConfigMap, ` + metadata + `, data: {a: "1", app.conf: "x = 1\n"}}`,
		Other:    `{metadata: {labels: {team: b}, finalizers: [example.com/a, example.com/b]}, data: {a: "1", b: "", app.conf: "x = <2> & é\n", c: "yes"}, binaryData: {blob: AAE=}}`,
	}, {
		Resource: schema.GroupVersionResource{Group: "language.test", Version: "v1", Resource: "gizmos"},
		Original: `{apiVersion: language.test/v1, kind: Gizmo, ` + metadata + `, spec: {size: 3, note: a, limits: {cpu: 1}, selector: {a: b}, tags: [a, b],
 routes: [{host: a, paths: [/]}, {host: b, weight: 1}], members: [{name: ann, role: dev}, {name: bo}], values: {image: {tag: "1"}, list: [1, {a: b}], debug: true}}}`,
		Other: `{` + otherMetadata + `, spec: {size: 0, note: b, limits: {cpu: 500m, memory: 1Gi}, selector: {c: d}, tags: [c, a],
 routes: [{host: c, paths: [/a, /b]}, {host: a, weight: 5}], members: [{name: cy, role: ops}, {name: ann, role: ops}], values: {image: latest, list: [], debug: {level: 1.5}, extra: {}}}}`,
	}}
}
