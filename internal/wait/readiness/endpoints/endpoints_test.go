package endpoints

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	webService  = "metadata: {name: web}, spec: {selector: {app: web, tier: front}, ports: [{name: main, port: 80, targetPort: http}, {name: raw, port: 81, targetPort: 8081}]}"
	webPodSpec  = "spec: {containers: [{name: app, image: old, ports: [{name: http, containerPort: 8080}, {containerPort: 8081}]}]}"
	webWorkload = "metadata: {name: web}, spec: {replicas: 1, template: {metadata: {labels: {app: web, tier: front, version: one}}, " + webPodSpec + "}}"
	webPod      = "metadata: {name: a, labels: {app: web, tier: front}}, " + webPodSpec + ", status: {podIP: 10.0.0.1, conditions: [Ready=True]}"
	webSlice    = "ports: [{name: main, port: 8080}, {name: raw, port: 8081}], endpoints: [{conditions: {ready: true}, targetRef: {kind: Pod, name: a}}]"
)

func objectOf(t *testing.T, kind, text string) *unstructured.Unstructured {
	return sample.SubjectOf(t, kind, text).Object
}

// edit takes "old => new", or nothing.
func edit(text, change string) string {
	from, to, _ := strings.Cut(change, " => ")
	return strings.Replace(text, from, to, 1)
}

func portsAtRisk(risks []Risk) string {
	var ports []string
	for _, risk := range risks {
		ports = append(ports, slices.Sorted(maps.Keys(risk.ports))...)
	}
	return strings.Join(ports, " ")
}

func TestWhatAnEditOfAServicePutsAtRisk(t *testing.T) {
	for change, want := range map[string]struct{ ports, warning string }{
		"app: web => app: wbe":                                      {ports: "80/TCP 81/TCP"},
		"app: web => app: web, version: two":                        {ports: "80/TCP 81/TCP"},
		", tier: front => ":                                         {},
		"selector: {app: web, tier: front} => selector: {}":         {},
		"spec: { => spec: {type: NodePort, ":                        {},
		"spec: { => spec: {type: ExternalName, ":                    {},
		"targetPort: http => targetPort: htp":                       {ports: "80/TCP"},
		"port: 80, targetPort: http => port: 90, targetPort: htp":   {ports: "90/TCP"},
		"port: 80, => port: 80, protocol: UDP,":                     {ports: "80/UDP"},
		"name: main => name: other":                                 {},
		"{name: main, port: 80, targetPort: http}, => ":             {},
		"ports: [ => ports: [{name: new, port: 9, targetPort: x}, ": {},
		"targetPort: http => targetPort: 8080":                      {},
		"targetPort: 8081 => targetPort: 8018":                      {warning: "targetPort 8018"},
	} {
		c := Change{objectOf(t, "v1 Service", webService), objectOf(t, "v1 Service", edit(webService, change))}
		warnings := strings.Join(c.UndeclaredNumbers(sample.ListingOf(t, "v1 Pod", webPod).Items), "")
		if got := portsAtRisk(c.Risks(nil)); got != want.ports || !strings.Contains(warnings, want.warning) || want.warning == "" && warnings != "" {
			t.Errorf("%s: got %q and %q, want %+v", change, got, warnings, want)
		}
	}
}

func TestWhatAnEditOfAWorkloadPutsAtRisk(t *testing.T) {
	services := sample.ListingOf(t, "v1 Service", webService, "metadata: {name: other}, spec: {selector: {app: other}}").Items
	for change, want := range map[string]struct {
		reads          bool
		ports, warning string
	}{
		"image: old => image: new":                         {},
		"app: web => app: web, team: shop":                 {},
		"{containerPort => {name: raw, containerPort":      {},
		"ports: [ => ports: [{name: x, containerPort: 9},": {},
		"version: one => version: two":                     {reads: true},
		"containerPort: 8080 => containerPort: 9090":       {reads: true},
		"tier: front => tier: back":                        {reads: true, ports: "80/TCP 81/TCP"},
		"tier: front, => ":                                 {reads: true, ports: "80/TCP 81/TCP"},
		"name: http => name: web":                          {reads: true, ports: "80/TCP"},
		"8081 => 9091":                                     {reads: true, warning: "targetPort 8081"},
	} {
		c := Change{objectOf(t, "apps/v1 Deployment", webWorkload), objectOf(t, "apps/v1 Deployment", edit(webWorkload, change))}
		warnings := strings.Join(c.DroppedNumbers(ServiceOf(services[0])), "")
		got := portsAtRisk(c.Risks(services))
		if c.ConcernsServices() != want.reads || got != want.ports || !strings.Contains(warnings, want.warning) || want.warning == "" && warnings != "" {
			t.Errorf("%s: got %v, %q and %q, want %+v", change, c.ConcernsServices(), got, warnings, want)
		}
	}
}

func TestGuessChange(t *testing.T) {
	live := objectOf(t, "apps/v1 Deployment", webWorkload)
	for template, want := range map[string]bool{
		"metadata: {labels: {tier: back}}":                                             true,
		"metadata: {labels: {tier: null}}":                                             true,
		"metadata: {labels: {tier: front, team: shop}}":                                false,
		"spec: {containers: [{name: app, image: new, args: [a]}]}":                     false,
		"spec: {containers: [{name: app, ports: [{containerPort: 9}]}]}":               false,
		"spec: {containers: [{name: app, ports: [{containerPort: 8080, name: web}]}]}": true,
	} {
		if got := GuessChange(live, sample.Object(t, "spec: {template: {"+template+"}}").Object).ConcernsServices(); got != want {
			t.Errorf("%s: got %v", template, got)
		}
	}
	if fmt.Sprint(live) != fmt.Sprint(objectOf(t, "apps/v1 Deployment", webWorkload)) {
		t.Errorf("the object has changed: %v", live)
	}
}

func TestGoal(t *testing.T) {
	const (
		absent, forbidden = "absent", "forbidden"
		unready           = "Ready=True => Ready=False"
		unlisted          = "ready: true => ready: false"
		idleSince         = "metadata: {managedFields: [{manager: a, time: '2026-01-01T%s:00:00Z'}]}, spec: {replicas: 0, template: {metadata: {labels: {app: web, tier: front}}, " + webPodSpec + "}}"
	)
	keep, await, check := Goal{Keep: map[string][]string{"web": {"80/TCP"}}}, Goal{Await: true}, Goal{Check: true}
	for name, c := range map[string]struct {
		goal Goal
		// These are edits of the healthy objects, or else absent or forbidden. With a workload, that is the subject.
		service, slice, pod, workload string
		idle                          string
		want, note                    string
		lagging                       bool
	}{
		"kept":                       {goal: keep, want: "ready: has a ready endpoint"},
		"the slices lag a selector":  {goal: keep, service: "app: web => app: wbe", want: "failing: on port 80/TCP, where it had one before the patch: no pod matches its selector app=wbe", note: "--for"},
		"the slices lag a port":      {goal: keep, service: "http => htp", want: "failing: has a TCP port named htp (there is http)", note: "--for"},
		"the slices lag a deletion":  {goal: keep, pod: "name: a => name: a, deletionTimestamp: '2026-01-01T00:00:00Z'", want: "failing", note: "--for"},
		"the slices lag a good port": {goal: keep, slice: "8080 => 9090", want: "failing: do not list it yet", note: "--for", lagging: true},
		"no pod is ready":            {goal: keep, pod: unready, slice: unlisted, want: "failing: is ready", note: "--for"},
		"unready pods are published": {goal: keep, service: "spec: { => spec: {publishNotReadyAddresses: true, ", pod: unready, want: "ready"},
		"another port has none":      {goal: keep, service: "8081 => nameless", want: "ready"},
		"the port is removed":        {goal: keep, service: "port: 80 => port: 90", slice: absent, want: "ready"},
		"the selector is removed":    {goal: keep, service: "app: web, tier: front => ", slice: absent, want: "ready"},
		"by pods alone":              {goal: keep, slice: forbidden, want: "ready", note: "judged by its pods"},
		"lost, by pods alone":        {goal: keep, slice: forbidden, pod: absent, want: "failing", note: "judged by its pods"},
		"by slices alone":            {goal: keep, slice: unlisted, pod: forbidden, want: "failing", note: "--for"},
		"by nothing":                 {goal: keep, slice: forbidden, pod: forbidden, want: "ready", note: "not checked"},
		"scaled away since":          {goal: keep, slice: absent, pod: absent, idle: "13", want: "ready", note: "wants no pods"},
		"scaled away before":         {goal: keep, slice: absent, pod: absent, idle: "11", want: "failing", note: "--for"},

		"a workload's Service":     {goal: keep, workload: "one => two", pod: absent, want: "failing: but Service web has no ready endpoint", note: "--for"},
		"it wants no pods":         {goal: keep, workload: "replicas: 1 => replicas: 0", pod: absent, want: "ready"},
		"its Service is gone":      {goal: keep, workload: "one => two", service: absent, pod: absent, want: "ready"},
		"its Service is forbidden": {goal: keep, workload: "one => two", service: forbidden, want: "ready", note: "could not be read"},

		"a wait":                  {goal: check, want: "ready: has a ready endpoint"},
		"a wait, with one port":   {goal: check, service: "http => htp", slice: "name: main => name: x", want: "ready", note: "no ready endpoint on port 80/TCP"},
		"a wait, with none":       {goal: check, slice: absent, pod: absent, want: "unverified: no pod matches", note: "--for endpoints"},
		"a wait, just too soon":   {goal: check, slice: unlisted, want: "unverified", note: "--for endpoints", lagging: true},
		"a wait, with no ports":   {goal: check, service: "ports => unknown", want: "ready: has a ready endpoint"},
		"a wait with no selector": {goal: check, service: "app: web, tier: front => ", slice: absent, want: "ready"},
		"for endpoints":           {goal: await, slice: unlisted, pod: unready, want: "progressing: waiting for a ready endpoint"},
		"for those of others":     {goal: await, service: "app: web, tier: front => ", pod: absent, want: "ready: has a ready endpoint"},
		"for forbidden ones":      {goal: await, slice: forbidden, pod: forbidden, want: "failing: cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			listing := func(kind, text, change string) verdict.Listing {
				switch change {
				case absent:
					return verdict.Listing{Known: true}
				case forbidden:
					return verdict.Listing{Unreadable: true, Forbidden: true}
				}
				return sample.ListingOf(t, kind, edit(text, change))
			}
			cluster := map[string]verdict.Listing{
				"Service": listing("v1 Service", webService, c.service), "Pod": listing("v1 Pod", webPod, c.pod),
				"EndpointSlice": listing("discovery.k8s.io/v1 EndpointSlice", webSlice, c.slice),
			}
			if c.idle != "" {
				cluster["Deployment"] = sample.ListingOf(t, "apps/v1 Deployment", fmt.Sprintf(idleSince, c.idle))
			}
			s := sample.SubjectOf(t, "apps/v1 Deployment", edit(webWorkload, c.workload))
			if c.workload == "" {
				s.Object = cluster["Service"].Items[0]
			}
			s.Recorded.At, s.Related.Sets = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), map[verdict.Set]verdict.Listing{}
			for c.goal.Judge(s, verdict.NothingToWaitFor()).Reading != "" {
				for _, set := range c.goal.Needs(s) {
					answer := cluster[set.Kind]
					answer.Known = !answer.Unreadable
					s.Related.Sets[set] = answer
				}
			}
			v := c.goal.Judge(s, verdict.NothingToWaitFor())
			sample.Check(t, v, c.want)
			if notes := strings.Join(v.Notes, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" || v.Lagging != c.lagging {
				t.Errorf("got the notes %q, and lagging %v", notes, v.Lagging)
			}
		})
	}
}
