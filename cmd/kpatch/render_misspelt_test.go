package main

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/problem"
)

var slipCount = flag.Int("slips", 1, "how many slips of each sort to make in each word of the examples")

// bystanderObjects has what the examples patch besides examples/setup. A cluster has the CRD, which knows the fields.
const bystanderObjects = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {mirror: "on"}}}
---
{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: shop}, spec: {http: [{name: checkout, timeout: 5s}]}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: virtualservices.networking.istio.io},
 spec: {group: networking.istio.io, scope: Namespaced, names: {kind: VirtualService, plural: virtualservices}, versions: [{name: v1, schema: {openAPIV3Schema:
  {type: object, properties: {spec: {type: object, properties: {http: {type: array, items: {type: object, properties: {name: {type: string}, timeout: {type: string}}}}}}}}}}]}}
`

// steeringWords matches a directive, a verb, a key of $lines, an annotation, or the name of a container in examples/setup.
var steeringWords = regexp.MustCompile(`(?m)(\$[a-zA-Z]+|kpatch\.io/[a-z-]+|\b(?:text|after)):|\b(merge|update|delete)[,}\n]|^ {8}- name: (app|coredns|aws-node|metrics-server)$`)

// slipsOf returns a word with a letter missing, added, changed, in the other case, and swapped with the next.
// It adds no digit, since names that differ only by digits are told apart on purpose.
func slipsOf(word string, random *rand.Rand) []string {
	letter := func() string { return string(rune('a' + random.IntN(26))) }
	at := random.Perm(len(word))
	missing, changed, upper, swapped, added := at[0], at[1], at[2], random.IntN(len(word)-1), random.IntN(len(word)+1)
	return []string{
		word[:missing] + word[missing+1:],
		word[:added] + letter() + word[added:],
		word[:changed] + letter() + word[changed+1:],
		word[:upper] + strings.ToUpper(word[upper:upper+1]) + word[upper+1:],
		word[:swapped] + word[swapped+1:swapped+2] + word[swapped:swapped+1] + word[swapped+2:],
	}
}

func TestNoSlipInAnExampleGivesAnotherResult(t *testing.T) {
	examples, _ := filepath.Abs("../../examples")
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	setup := filepath.Join(examples, "setup", "objects.yaml")
	top, _ := filepath.Glob(filepath.Join(examples, "*.yaml"))
	below, _ := filepath.Glob(filepath.Join(examples, "*", "*.yaml"))
	stream, random, refused := read(setup)+bystanderObjects, rand.New(rand.NewPCG(1, 0)), 0
	t.Chdir(t.TempDir())
	for _, file := range slices.DeleteFunc(append(top, below...), func(file string) bool { return file == setup }) {
		patch := read(file)
		args := map[string][]string{"kustomize": words("deploy/web --type strategic"), "mirror": {"--all"}}[filepath.Base(filepath.Dir(file))]
		want, stderr, code := renderFile(t, stream, patch, args...)
		if code != problem.None || want == stream {
			t.Fatalf("%s changes nothing: exit %d, %s", file, code, stderr)
		}
		for _, match := range steeringWords.FindAllStringSubmatchIndex(patch, -1) {
			// Of the groups, only one has matched.
			start, end := max(match[2], match[4], match[6]), max(match[3], match[5], match[7])
			for range *slipCount {
				for _, slip := range slipsOf(patch[start:end], random) {
					if got, _, code := renderFile(t, stream, patch[:start]+slip+patch[end:], args...); code != problem.None {
						refused++
					} else if got != want {
						t.Errorf("%s: %s for %s is exit 0 with another result", filepath.Base(file), slip, patch[start:end])
					}
				}
			}
		}
	}
	if t.Logf("%d slips are refused", refused); refused < 250 {
		t.Error("the test finds too few words to misspell")
	}
}
