package custom

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const widgetRule = `- apiVersion: example.com/v1beta1
  kind: Widget
  held: spec.paused || status.paused
  inProgress: status.?busy.orValue(false)
  failed: has(status.errors) && status.errors > 0
  current: status.up
`

func mustParseRules(t *testing.T, text string) *Rules {
	t.Helper()
	rules, err := ParseRules("rules.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func checkRules(t *testing.T, rules *Rules, object, want string) {
	t.Helper()
	v, found := rules.Judge(verdict.Subject{Object: sample.Object(t, object), HasStatus: true})
	if !found {
		v = verdict.Verdict{State: "no rule", Message: "none matches"}
	}
	sample.Check(t, v, want)
}

func TestRuleOrder(t *testing.T) {
	rules := mustParseRules(t, widgetRule)
	for object, want := range map[string]string{
		``:                              "progressing: by the rule at rules.yaml:1: status.up is not set",
		`status: {up: true}`:            "ready: status.up is true",
		`status: {up: true, errors: 1}`: "failed: status.errors is 1",

		`status: {up: true, errors: 1, busy: true}`:             "progressing: status.busy",
		`status: {busy: true, paused: true}`:                    "held",
		`status: {observedGeneration: 1, up: true}`:             "stale",
		`status: {observedGeneration: 1, errors: 1}`:            "stale",
		`status: {observedGeneration: 1, paused: true}`:         "stale",
		`spec: {paused: true}, status: {observedGeneration: 1}`: "held",
		`status: {up: true, errors: many}`:                      "progressing: failed cannot be evaluated",
	} {
		t.Run(object, func(t *testing.T) { checkRules(t, rules, object, want) })
	}
}

func TestRulesMeanWhatTheyDoInFlux(t *testing.T) {
	rules := mustParseRules(t, `- apiVersion: example.com/v1
  kind: Widget
  inProgress: status.revision != spec.revision
  failed: status.conditions.exists(c, c.type == 'Ready' && c.status == 'False')
  current: deletionPolicy == 'Retain' && sets.contains(zones, ['a'])
`)
	const top = "deletionPolicy: Retain, zones: [a], spec: {revision: 1}, "
	for object, want := range map[string]string{
		top + `status: {revision: 1, conditions: [Ready=True]}`:                           "ready: deletionPolicy is",
		top + `status: {conditions: [Ready=True]}`:                                        "progressing: inProgress cannot be evaluated: a field is not set (no such key: revision)",
		top + `status: {revision: 1}`:                                                     "progressing: failed cannot be evaluated",
		top + `status: {revision: 1, conditions: [Ready=False]}`:                          "failed",
		`spec: {revision: 1}, status: {revision: 1, conditions: []}`:                      "progressing: deletionPolicy is not set",
		top + `status: {revision: 1, observedGeneration: 1, conditions: [Ready=False@2]}`: "stale",
	} {
		t.Run(object, func(t *testing.T) { checkRules(t, rules, object, want) })
	}
	byType := mustParseRules(t, `[{apiVersion: example.com/v1, current: "type == 'fast' && type(spec) == map"}]`)
	checkRules(t, byType, `type: fast`, "ready")
	onlyFailed := mustParseRules(t, `[{apiVersion: example.com/v1, failed: "condition('Ready').status == 'False'", current: 'true'}]`)
	checkRules(t, onlyFailed, `status: {observedGeneration: 1, conditions: [Ready=False@2]}`, "stale")
}

func TestOldConditionsAreCalledOld(t *testing.T) {
	const prometheus = "apiVersion: monitoring.coreos.com/v1, kind: Prometheus, "
	for status, want := range map[string]string{
		`status: {conditions: [Available=True@1, Reconciled=True@1]}`: "progressing: waiting for the controller to observe generation 2 (it has seen 1)",
		`status: {conditions: [Available=True@1, Reconciled=True@2]}`: "progressing: still from an earlier generation: Available=True",
	} {
		sample.Check(t, Judge(verdict.Subject{Object: sample.Object(t, prometheus+status), HasStatus: true}), want)
	}
}

func TestRuleMessage(t *testing.T) {
	rules := mustParseRules(t, widgetRule+`  message: "'100% ' + status.note"`)
	checkRules(t, rules, `status: {up: true, note: done}`, "ready: 100% done")
	checkRules(t, rules, `status: {up: true}`, "ready: status.up is true")
}

func TestRuleShowsNothingOfASecret(t *testing.T) {
	rules := mustParseRules(t, `[{apiVersion: v1, kind: Secret, current: data.key, message: data.key}]`)
	checkRules(t, rules, `apiVersion: v1, kind: Secret, data: {key: aHVudGVyMg==}`, "progressing: "+predicate.SecretNotShown)
}

func TestNearestRuleWins(t *testing.T) {
	rules := mustParseRules(t, `
- &any {apiVersion: '*.example.com/*', current: 'true', message: "'wildcard'"}
- {<<: *any, kind: Widget, message: "'wildcard kind'"}
- {<<: *any, apiVersion: a.example.com/v1, message: "'group'"}
- {<<: *any, apiVersion: a.example.com/v1, kind: Gadget, message: "'replaced'"}
`).Merge(mustParseRules(t, `[{apiVersion: a.example.com/v2, kind: Gadget, current: 'true', message: "'later file'"}]`))
	for object, want := range map[string]string{
		`apiVersion: a.example.com/v1, kind: Gadget`:   "ready: later file",
		`apiVersion: a.example.com/v1, kind: Widget`:   "ready: group",
		`apiVersion: c.b.example.com/v1, kind: Widget`: "ready: wildcard kind",
		`apiVersion: b.example.com/v1, kind: Gadget`:   "ready: wildcard",
		`apiVersion: example.com/v1, kind: Widget`:     "no rule",
		`apiVersion: v1, kind: Pod`:                    "no rule",
	} {
		checkRules(t, rules, object, want)
	}
	checkRules(t, nil, ``, "no rule")
}

func TestRulesInEveryForm(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(widgetRule)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"UTF-16":               utf16,
		"BOM and CRLF":         "\ufeff" + strings.ReplaceAll(widgetRule, "\n", "\r\n"),
		"YAML 1.2":             "%YAML 1.2\n---\n" + `- {apiVersion: "example.com\/v1", kind: Widget, current: status.up}`,
		"a kind in lower case": "- {apiVersion: example.com/v1, kind: widget, current: status.up}",
		"documents":            "---\n# nothing\n---\n" + widgetRule + "---\n",
		"from Flux": `  healthCheckExprs:
    - apiVersion: example.com/v1
      kind: Widget
      failed: status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'False')
      current: status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')`,
	} {
		t.Run(name, func(t *testing.T) {
			checkRules(t, mustParseRules(t, text), `status: {up: true, conditions: [Ready=True]}`, "ready: by the rule")
		})
	}
}

func TestBadRules(t *testing.T) {
	const head = "- apiVersion: example.com/v1\n"
	for _, c := range [][2]string{
		{"# nothing\n", "rules.yaml: there is no rule"},
		{"kind: Widget", "rules.yaml:1: this is not a list"},
		{"- Widget", "rules.yaml:1: this is not a rule"},
		{head, "rules.yaml:1: the rule has no current"},
		{"- current: 'true'", "rules.yaml:1: the rule has no apiVersion"},
		{"- current: 'true'\n  apiVersion: example.com", `rules.yaml:2: bad apiVersion "example.com"`},
		{head + "  inprogress: 'true'", `rules.yaml:2: unknown key "inprogress" (did you mean "inProgress"?)`},
		{head + "  current:", "rules.yaml:2: current takes a string"},
		{head + "  current: [a]", "rules.yaml:2: current takes a string"},
		{head + "  current: !status.a || status.b", "rules.yaml:2: "},
		{head + "  current: !status.a == true", "rules.yaml:2: current takes a string"},
		{head + "  current: a ? b : c", "rules.yaml:2: mapping values are not allowed"},
		{head + "  current: 'true'\n  current: 'false'", `rules.yaml:3: mapping key "current" already defined`},
		{head + "  current: 'true'\n  failed: status.a ==", "rules.yaml:3: failed: Syntax error"},
		{head + "  current: status.phase == Running", "rules.yaml:2: current: undeclared reference to 'Running'"},
		{head + "  current: staus.up", "rules.yaml:2: current: undeclared reference to 'staus'"},
		{head + "  current: 'true'\n  message: 1", "rules.yaml:3: message: the expression gives int"},
		{widgetRule + widgetRule, "rules.yaml:7: line 1 already has a rule"},
	} {
		if _, err := ParseRules("rules.yaml", []byte(c[0])); problem.ClassOf(err) != problem.Invalid || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestRuleKeysBeyondFlux(t *testing.T) {
	rules := mustParseRules(t, widgetRule+"  stale: status.size != spec.size\n  failing: status.retries > 0\n  unverified: status.blind\n")
	for object, want := range map[string]string{
		`spec: {size: 2}, status: {size: 1, up: true}`:     "stale",
		`spec: {size: 2}, status: {size: 1, errors: 1}`:    "stale",
		`spec: {size: 2, paused: true}, status: {size: 1}`: "held",
		`status: {retries: 1}`:                             "failing: status.retries is 1",
		`status: {retries: 1, busy: true}`:                 "failing",
		`status: {retries: 1, up: true}`:                   "ready",
		`status: {retries: many}`:                          "progressing: failing cannot be evaluated",
		`status: {blind: true, up: true}`:                  "unverified",
	} {
		t.Run(object, func(t *testing.T) { checkRules(t, rules, object, want) })
	}
}
