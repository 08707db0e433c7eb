package predicate

import (
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/sample"
)

const predicateTarget = `
  metadata: {name: web, annotations: {example.com/tier: gold}},
  spec: {replicas: 3, args: ["--level=2", "a==b"], ratio: 0.5, nothing: null, ports: [{port: 80, open: true}, {port: 443, open: true, tls: true}]},
  status: {observedGeneration: 2, phase: Running, ready: false, readyReplicas: 3,
    conditions: [Ready=True, Degraded=False/AsExpected, Synced=True@1]}`

var predicateCases = []struct {
	text  string
	holds bool
	seen  string
}{
	{"create", true, ""},
	{"Delete", false, "exists"},
	{"condition=Ready", true, "Ready=True"},
	{"condition=ready=TRUE", true, ""},
	{"condition=Degraded", false, "Degraded=False: AsExpected"},
	{"condition=Degraded=false", true, ""},
	{"condition=Synced", false, "earlier generation"},
	{"condition=Available=False", false, "no condition Available; there are Ready=True, Degraded=False"},

	{"jsonpath={.status.phase}=Running", true, ""},
	{"jsonpath={.status.phase}=running", false, `{.status.phase} is "Running"`},
	{"jsonpath={status.phase}='Running'", true, ""},
	{`jsonpath=.status.phase="Running"`, true, ""},
	{"jsonpath=status.phase= Running ", true, ""},
	{"jsonpath={$.status.readyReplicas}=3", true, ""},
	{"jsonpath={.spec.ratio}=0.5", true, ""},
	{"jsonpath={.status.ready}", true, ""},
	{"jsonpath={.status.ready}=false", true, ""},
	{"jsonpath={.status}", true, ""},
	{"jsonpath={.status}=x", false, ""},
	{"jsonpath={.status.absent.deeper}", false, "selects nothing"},
	{"jsonpath={.spec.nothing.deeper}", false, "selects nothing"},
	{"jsonpath={.spec.args[5]}", false, "out of bounds"},
	{"jsonpath={.spec.args[0]}=--level=2", true, ""},
	{"jsonpath={.spec.args[1]}=a==b", true, ""},
	{"jsonpath={.spec.ports[*].port}=80", false, "is 80, 443"},
	{"jsonpath={.spec.ports[*].port}", true, ""},
	{"jsonpath={.spec.ports[*].open}=true", true, "is true, true"},
	{"jsonpath={.spec.ports[*].tls}=true", false, "is true, and is not set in 1 more"},
	{"jsonpath={.spec.ports[*].tls}", true, ""},
	{"jsonpath={.spec.ports[1:].tls}=true", true, ""},
	{"jsonpath={..port}=80", false, ""},
	{"jsonpath={.spec.ports[?(@.port>=100)].port}=443", true, ""},
	{`jsonpath={.status.conditions[?(@.type=="Ready")].status}=True`, true, ""},
	{`jsonpath=status.conditions[?(@.type != 'Ready')].status=False`, false, `"False", "True"`},
	{`jsonpath={.status.conditions[?@.type == 'Degraded'].reason}=AsExpected`, true, ""},
	{`jsonpath={.status.conditions[?(@.type=="a]=b&&c")]}`, false, "selects nothing"},
	{`jsonpath={.metadata.annotations.example\.com/tier}=gold`, true, ""},
	{`jsonpath={.metadata.annotations['example\.com/tier']}=gold`, true, ""},
	{`jsonpath={.metadata.annotations["example.com/tier"]}=gold`, true, ""},
	{`jsonpath={$['status']['phase']}=Running`, true, ""},
	{`jsonpath={..phase}=Running`, true, ""},

	// Only RFC 9535 has these.
	{`jsonpath={.status.conditions[?(@.type=="Ready" && @.status=="True")]}`, true, `"type":"Ready"`},
	{`jsonpath={.status.conditions[?(@.type=="Degraded" && @.status=="True")]}`, false, "selects nothing"},
	{`jsonpath={$.status.conditions[?@.type=='Ready' || @.type=='Synced'].status}=True`, true, `is "True", "True"`},
	{`jsonpath=status.conditions[?@.type=='Ready' || @.type=='Degraded'].status=True`, false, `is "True", "False"`},
	{`jsonpath={.spec.ports[?@.port > 1 && @.open == true].tls}=true`, false, "is true, and is not set in 1 more"},
	{`jsonpath={.spec.ports[?(!@.tls)].port}=80`, true, "is 80"},
	{`jsonpath={.spec.ports[?@.tls != true].port}=80`, true, "is 80"},
	{`jsonpath={$[?length(@.ports) == 2].replicas}=3`, true, "is 3"},
	{`jsonpath={$[?length(@.ports) > 2]}`, false, "selects nothing"},
	{`jsonpath={.spec.args[?(length(@) == 4)]}=a==b`, true, `is "a==b"`},
	{`jsonpath={$[?count(@.ports[?@['open'] == true]) == 2].ratio}=0.5`, true, "is 0.5"},
	{`jsonpath={.status.conditions[?(match(@.reason, 'As.*'))].type}=Degraded`, true, `is "Degraded"`},
	{`jsonpath={.status.conditions[?search(@.absent, @.absent)]}`, false, "selects nothing"},
	{`jsonpath={$[?@.readyReplicas == $.spec.replicas].phase}=Running`, true, `is "Running"`},
	// In kubectl's dialect, an entry that lacks the field does not match, even under !=.
	{`jsonpath={.spec.ports[?(@.tls != true)].port}`, false, "selects nothing"},

	{"cel=status.readyReplicas == spec.replicas", true, "status.readyReplicas is 3, spec.replicas is 3"},
	{"cel=status.absent > 1", false, "status.absent is not set"},
	{"cel=spec.args[5] == 'x'", false, ""},
	{"cel=status.?absent.orValue(0) < spec.ratio", true, "status.absent is not set"},
	{"cel=!has(data.key) && kind == 'Widget' && self.metadata.name == 'web'", true, `metadata.name is "web"`},
	{"cel=size(rules) > 0", false, "rules is not set"},
	{"cel=status.conditions.exists(c, c.type.lowerAscii() == 'gone')", false, "status.conditions is [Ready=True, Degraded=False"},
	{"cel=sets.contains(spec.args.slice(0, 2), ['a==b'])", true, ""},
	{"cel=condition('Degraded').reason == 'AsExpected' && condition('Absent').status == ''", true, "Ready=True"},
	{"cel=condition('Synced').status == 'Unknown'", true, ""},
	{"cel=status.phase", false, "not true or false"},
	{"cel=status.phase > 1", false, "no such overload"},
	{"cel=lists.range(2000).all(a, lists.range(2000).all(b, a + b >= 0))", false, "cost limit"},
}

func mustParsePredicate(t *testing.T, text string) Predicate {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func tested(p Predicate, obj *unstructured.Unstructured) (holds bool, seen string) {
	outcome := p.Test(obj)
	return outcome.Holds, outcome.Seen
}

func TestPredicateHolds(t *testing.T) {
	obj := sample.Object(t, predicateTarget)
	for _, c := range predicateCases {
		t.Run(c.text, func(t *testing.T) {
			if holds, seen := tested(mustParsePredicate(t, c.text), obj); holds != c.holds || !strings.Contains(seen, c.seen) {
				t.Errorf("got %t, %q; want %t, %q", holds, seen, c.holds, c.seen)
			}
		})
	}
}

func TestOneMatchingValueIsAFailure(t *testing.T) {
	obj := sample.Object(t, predicateTarget)
	for text, want := range map[string]bool{
		"jsonpath={.spec.ports[*].port}=443": true, "jsonpath={.spec.ports[*].tls}=true": true,
		"jsonpath={.spec.ports[?@.port==80 || @.tls].port}=443": true, "jsonpath={.spec.ports[*].port}=22": false, "condition=Ready": true,
	} {
		if holds, seen := tested(mustParsePredicate(t, text).AsFailure(), obj); holds != want {
			t.Errorf("%s: got %t, %q", text, holds, seen)
		}
	}
}

func TestBadPredicates(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "write condition=",
		"Ready":                        "write condition=",
		"conditions=Ready":             `did you mean "condition"`,
		"condition=":                   "such as condition=Ready",
		"condition=Ready=":             "such as condition=Ready",
		"jsonpath={}":                  "empty",
		"jsonpath={.a":                 "one path",
		"jsonpath={.a}{.b}":            "one path",
		"jsonpath={.a}!=b":             "use cel=",
		"jsonpath=.a>=1":               "use cel=",
		"jsonpath={.a}==b":             "single =",
		"jsonpath={.a}=''":             "then a value",
		"jsonpath={.a[0}=b":            "not closed",
		"jsonpath={.a[x]}":             "invalid array index",
		"jsonpath={.a[?(@.b='c')]}":    "not =",
		"jsonpath={.a[?(@.b==Ready)]}": `"Ready" is neither`,
		"jsonpath={.a[?(@.b==1&&)]}":   "not valid by RFC 9535",
		"jsonpath={.a[?size(@.b)>1]}":  "not valid by RFC 9535",
		"cel=":                         "empty",
		"cel=status.phase = 'a'":       "at 1:14",
		"cel=staus.ready":              "start a field with",
		"cel=1 + 1":                    "gives int",
	} {
		if _, err := Parse(text); problem.ClassOf(err) != problem.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestConditionFallsBackToTheGenerationOfTheStatus(t *testing.T) {
	obj := sample.Object(t, `status: {observedGeneration: 1, conditions: [Old=True, New=True@2]}`)
	for name, want := range map[string]bool{"Old": false, "New": true} {
		if holds, seen := tested(mustParsePredicate(t, "condition="+name), obj); holds != want {
			t.Errorf("%s: got %t, %s", name, holds, seen)
		}
	}
}

func TestOnlyDeleteHoldsOfAnAbsentObject(t *testing.T) {
	for text, want := range map[string]bool{"delete": true, "create": false, "cel=true": false} {
		if holds, _ := tested(mustParsePredicate(t, text), nil); holds != want {
			t.Errorf("%s: got %t", text, holds)
		}
	}
}

func TestPredicatesShowNothingOfASecret(t *testing.T) {
	secret := sample.Object(t, `apiVersion: v1, kind: Secret, data: {key: aHVudGVyMg==}`)
	for text, want := range map[string]bool{
		"jsonpath={.data.key}": true, "jsonpath={.data[0]}": false, "cel=data.key": false, "cel=string(base64.decode(data.key)) == 'hunter2'": true,
	} {
		if holds, seen := tested(mustParsePredicate(t, text), secret); holds != want || seen != SecretNotShown {
			t.Errorf("%s: got %t, %q", text, holds, seen)
		}
	}
}

func TestSeenIsBounded(t *testing.T) {
	_, seen := tested(mustParsePredicate(t, "jsonpath={.spec}"), sample.Object(t, "spec: "+strings.Repeat("é", 5000)))
	if !utf8.ValidString(seen) || utf8.RuneCountInString(seen) != view.MaxQuoted+len("...") {
		t.Errorf("seen is %q", seen)
	}
}

func TestPredicatesCanBeShared(t *testing.T) {
	obj := sample.Object(t, predicateTarget)
	var group sync.WaitGroup
	for _, text := range []string{"condition=Ready", "jsonpath={.spec.ports[*].open}=true", "cel=condition('Ready').status == 'True'"} {
		p := mustParsePredicate(t, text)
		for range 20 {
			group.Go(func() {
				if holds, seen := tested(p, obj); !holds {
					t.Errorf("%s: saw %s", p, seen)
				}
			})
		}
	}
	group.Wait()
}

func FuzzParsePredicate(f *testing.F) {
	for _, c := range predicateCases {
		if c.seen != "cost limit" {
			f.Add(c.text)
		}
	}
	obj := sample.Object(f, predicateTarget)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text)
		if err != nil {
			if problem.ClassOf(err) != problem.Invalid {
				t.Fatalf("%v is not of class Invalid", err)
			}
			return
		}
		mustParsePredicate(t, p.String())
		if _, seen := tested(p, obj); utf8.RuneCountInString(seen) > view.MaxQuoted+len("...") {
			t.Fatalf("seen is %d bytes long", len(seen))
		}
	})
}

func TestAsksForFailure(t *testing.T) {
	for text, want := range map[string]bool{
		"condition=Failed":                true,
		"condition=Progressing=False":     true,
		"jsonpath={.status.phase}=Failed": true,
		"cel=status.failed > 0":           true,
		`jsonpath={.status.conditions[?(@.type=="Ready")].status}=False`: true,
		"condition=Degraded=False":                                       false,
		"condition=Paused=False":                                         false,
		"jsonpath={.status.failed}=0":                                    false,
		"jsonpath={.spec.containers[0].image}=error-pages:1":             false,
		"jsonpath={.status.containerStatuses[0].image}=error-pages":      false,
		"cel=spec.paused == false":                                       false,
		"cel=status.succeeded == 1 && !has(status.failed)":               false,
		`cel=condition("ReplicaFailure").status != "True"`:               false,
	} {
		if got := mustParsePredicate(t, text).AsksForFailure(); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
