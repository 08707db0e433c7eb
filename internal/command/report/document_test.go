package report

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestDocument(t *testing.T) {
	scale := fleet.Change{Path: "spec.replicas", From: fields.Holding(int64(0)), To: fields.Holding(int64(3))}
	rec := record(Options{Format: JSON})
	rec.Finish(fleet.Outcome{Err: errors.New("a < b"), Results: []*fleet.Result{{
		Ref: deployment("web"), Patch: "web.yaml", FieldManager: "kpatch-web-1c9e04b7", Action: fleet.Patched, State: verdict.Ready, Message: "3 of 3",
		Changes:   []fleet.Change{{Path: "spec.paused", From: fields.Holding(false)}},
		Conflicts: []fleet.Conflict{{Change: scale, Manager: "helm"}},
		Standing:  fleet.Drifted, Applied: rec.Began, Drifted: []fleet.Drift{{Path: "spec.paused"}},
	}}})
	expectText(t, &rec.out, `{
  "exitCode": 7,
  "error": "a < b",
  "results": [
    {
      "apiVersion": "apps/v1",
      "kind": "Deployment",
      "namespace": "shop",
      "name": "web",
      "patch": "web.yaml",
      "fieldManager": "kpatch-web-1c9e04b7",
      "action": "patched",
      "state": "ready",
      "message": "3 of 3",
      "changes": [
        {
          "path": "spec.paused",
          "from": false
        }
      ],
      "conflicts": [
        {
          "path": "spec.replicas",
          "manager": "helm",
          "from": 0,
          "to": 3
        }
      ],
      "standing": "drifted",
      "appliedAt": "2026-01-02T03:04:05Z",
      "drifted": [
        {
          "path": "spec.paused"
        }
      ]
    }
  ]
}
`)
	expectText(t, &finished(Options{Format: YAML}, &fleet.Result{Ref: deployment("on"), Changes: []fleet.Change{scale}}).out, `
exitCode: 0
results:
- apiVersion: apps/v1
  kind: Deployment
  namespace: shop
  name: "on"
  changes:
  - path: spec.replicas
    from: 0
    to: 3
`)
	expectText(t, &finished(Options{Format: JSON}).out, "{\n  \"exitCode\": 0,\n  \"results\": []\n}\n")
}

func TestDocumentsKeepEveryTextIntact(t *testing.T) {
	pieces := []string{
		"a", "no", "true", "null", "~", "1", "0x1", "1e3", " ", "\n", "\r", "\t", "::", ": ", "#", "##[", "\\", `"`, "'", "-", "<<",
		"\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "🙂", "\U000e0001", strings.Repeat("long ", 40),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		text := ""
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		result := &fleet.Result{Message: text}
		var fromJSON, fromYAML document
		err := errors.Join(
			json.Unmarshal([]byte(finished(Options{Format: JSON}, result).out.String()), &fromJSON),
			yaml.Unmarshal([]byte(finished(Options{Format: YAML}, result).out.String()), &fromYAML),
		)
		if err != nil || len(fromYAML.Results) != 1 || fromJSON.Results[0].Message != text || fromYAML.Results[0].Message != text {
			t.Fatalf("%q came back as %+v and %+v (%v)", text, fromJSON, fromYAML, err)
		}
	}
}
